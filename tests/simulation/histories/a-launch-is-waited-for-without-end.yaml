clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 5}
steps:
- {at: 300, cluster: c0, what: hung launch}
- {at: 420, cluster: c0, what: work, lasts: -1}
