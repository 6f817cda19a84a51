clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 3}
steps:
- {at: 20, cluster: c0, what: work, lasts: 700}
- {at: 80, cluster: c0, what: preemption}
