clusters:
- name: c0
  platform: vms
  groups:
  - name: cpu
    most: 5
    pools: ['a:spot', 'b:on-demand']
  features: [small budget]
steps:
- {at: 130, cluster: c0, what: deadly work, lasts: -1}
- {at: 190, cluster: c0, what: work, n: 5, lasts: 700}
