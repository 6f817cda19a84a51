clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 5, least: 1}
  - {name: big, most: 8, least: 2}
  features: [small budget]
steps:
- {at: 270, cluster: c0, what: ray restart, group: big}
