clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 8}
  - {name: big, most: 6}
steps:
- {at: 190, cluster: c0, what: broken set-up, n: 2, lasts: -1}
- {at: 250, cluster: c0, what: mixed gang, group: big, lasts: 120}
