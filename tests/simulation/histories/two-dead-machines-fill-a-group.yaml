clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 6}
  features: [small budget]
steps:
- {at: 10, cluster: c0, what: work, n: 4, lasts: -1}
- {at: 190, cluster: c0, what: deadly work, lasts: -1}
- {at: 200, cluster: c0, what: deadly work, n: 3, lasts: -1}
- {at: 320, cluster: c0, what: preemption, n: 2}
