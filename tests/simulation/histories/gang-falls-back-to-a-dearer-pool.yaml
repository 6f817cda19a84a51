clusters:
- name: c0
  platform: vms
  groups:
  - name: cpu
    most: 5
    pools: ['a:spot', 'b:on-demand']
  features: [spend cap]
steps:
- {at: 180, cluster: c0, what: sold out, n: 2, lasts: 120}
- {at: 220, cluster: c0, what: gang, n: 2, lasts: -1}
