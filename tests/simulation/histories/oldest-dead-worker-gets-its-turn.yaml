clusters:
- name: c1
  platform: vms
  groups:
  - {name: cpu, most: 6, least: 2}
  features: [small budget]
steps:
- {at: 220, cluster: c1, what: deadly work, lasts: -1}
