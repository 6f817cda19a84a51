clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 8}
  features: [small budget]
steps:
- {at: 60, cluster: c0, what: work, n: 3, lasts: 120}
- {at: 120, cluster: c0, what: raylet crash, n: 3}
