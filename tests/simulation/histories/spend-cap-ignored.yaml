clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 5}
  - {name: gpu, most: 7}
  features: [spend cap]
steps:
- {at: 938160, cluster: c0, what: work, group: gpu, n: 3, lasts: 120}
- {at: 938170, cluster: c0, what: work, n: 4, lasts: 120}
