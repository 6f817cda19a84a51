clusters:
- name: c0
  platform: vms
  groups:
  - name: cpu
    most: 4
    pools: ['a:flex-start']
  features: [spare]
steps:
- {at: 50, cluster: c0, what: sold out, lasts: -1}
- {at: 60, cluster: c0, what: work, lasts: -1}
