clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 5}
steps:
- {at: 1746190, cluster: c0, what: work, lasts: 120}
