clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 8}
  features: [spare]
steps:
- {at: 30, cluster: c0, what: work, n: 2, lasts: 700}
- {at: 90, cluster: c0, what: protection, lasts: -1}
