clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 2}
steps:
- {at: 90, cluster: c0, what: empty notice}
- {at: 220, cluster: c0, what: work, lasts: -1}
