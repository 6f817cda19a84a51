clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 8}
  - {name: big, most: 2}
  features: [long idle]
steps:
- {at: 1399680, cluster: c0, what: work, n: 2, lasts: 700}
- {at: 1399770, cluster: c0, what: low stock, n: 5, lasts: -1}
- {at: 1399800, cluster: c0, what: gang, group: big, lasts: -1}
- {at: 1399860, cluster: c0, what: gang, lasts: -1}
