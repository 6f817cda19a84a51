clusters:
- name: c0
  platform: vms
  groups:
  - name: cpu
    most: 8
    least: 2
    pools: ['a:spot', 'b:on-demand']
  features: [slow cloud, adopted workers]
steps:
- {at: 60, cluster: c0, what: low stock, n: 5, lasts: -1}
- {at: 70, cluster: c0, what: gang, n: 2, lasts: -1}
- {at: 100, cluster: c0, what: work, n: 5, lasts: -1}
