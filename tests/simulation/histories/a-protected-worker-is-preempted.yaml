clusters:
- name: c2
  platform: vms
  groups:
  - {name: cpu, most: 4}
  - {name: big, most: 8}
  - {name: gpu, most: 2, least: 2}
  features: [slow cloud]
steps:
- {at: 70, cluster: c2, what: preemption}
- {at: 100, cluster: c2, what: protection, group: big, lasts: -1}
