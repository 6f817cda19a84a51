clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 2}
  - {name: big, most: 5}
steps:
- {at: 210, cluster: c0, what: deadly work, group: big, lasts: -1}
