clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 4, least: 2}
steps:
- {at: 120, cluster: c0, what: hung launch}
- {at: 240, cluster: c0, what: preemption}
