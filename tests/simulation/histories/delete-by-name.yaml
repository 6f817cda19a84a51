clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 6}
  - {name: gpu, most: 2}
  features: [names are reused]
steps:
- {at: 60, cluster: c0, what: work, group: gpu, lasts: 120}
- {at: 70, cluster: c0, what: preemption}
