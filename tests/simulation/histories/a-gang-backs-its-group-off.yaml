clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 7}
steps:
- {at: 130, cluster: c0, what: low stock, lasts: -1}
- {at: 250, cluster: c0, what: gang, lasts: -1}
- {at: 260, cluster: c0, what: work, lasts: -1}
