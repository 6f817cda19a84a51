clusters:
- name: c0
  platform: vms
  groups:
  - name: cpu
    most: 7
    pools: ['a:spot', 'b:on-demand']
steps:
- {at: 90, cluster: c0, what: zone outage, lasts: -1}
