clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 8}
steps:
- {at: 60, cluster: c0, what: work, n: 3, lasts: 120}
- {at: 120, cluster: c0, what: deadly work, lasts: -1}
- {at: 190, cluster: c0, what: low stock, n: 3, lasts: -1}
