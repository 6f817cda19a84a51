clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 5}
  - {name: gpu, most: 3}
  features: [small budget]
steps:
- {at: 10, cluster: c0, what: work, group: gpu, n: 3, lasts: 40}
- {at: 130, cluster: c0, what: ray restart}
