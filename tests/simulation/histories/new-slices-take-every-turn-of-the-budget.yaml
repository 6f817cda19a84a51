clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 5}
  - {name: big, most: 5, least: 2}
  features: [small budget, slices]
steps:
- {at: 300, cluster: c0, what: deadly work, lasts: -1}
- {at: 310, cluster: c0, what: mixed gang, lasts: -1}
- {at: 370, cluster: c0, what: mixed gang, lasts: -1}
