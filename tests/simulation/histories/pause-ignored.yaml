clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 3}
  features: [slow cloud]
steps:
- {at: 120, cluster: c0, what: work, lasts: -1}
- {at: 180, cluster: c0, what: pause, lasts: 700}
