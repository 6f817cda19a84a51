clusters:
- name: c1
  platform: vms
  groups:
  - {name: cpu, most: 2}
  features: [route in one zone]
steps:
- {at: 60, cluster: c1, what: work, lasts: -1}
- {at: 180, cluster: c1, what: suspension}
