clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 3}
steps:
- {at: 60, cluster: c0, what: work, n: 2, lasts: 120}
- {at: 120, cluster: c0, what: preemption}
- {at: 130, cluster: c0, what: new maximum}
