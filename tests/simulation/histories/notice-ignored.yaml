clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 8, least: 2}
steps:
- {at: 170, cluster: c0, what: preemption}
