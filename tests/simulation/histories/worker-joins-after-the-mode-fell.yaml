clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 5, least: 1}
  features: [route]
steps:
- {at: 30, cluster: c0, what: work, n: 2, lasts: 700}
- {at: 40, cluster: c0, what: handed back, lasts: -1}
