clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 5}
  - {name: big, most: 4}
  features: [movable]
steps:
- {at: 60, cluster: c0, what: work, lasts: -1}
- {at: 80, cluster: c0, what: empty notice, group: big}
