clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 7}
  - {name: big, most: 8}
steps:
- {at: 10, cluster: c0, what: broken set-up, group: big, n: 4, lasts: -1}
- {at: 60, cluster: c0, what: work, n: 2, lasts: -1}
