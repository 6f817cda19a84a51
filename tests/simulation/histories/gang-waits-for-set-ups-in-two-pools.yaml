clusters:
- name: c0
  platform: vms
  groups:
  - name: cpu
    most: 7
    pools: ['a:spot', 'b:on-demand']
  - {name: gpu, most: 7}
steps:
- {at: 120, cluster: c0, what: broken set-up, n: 2, lasts: -1}
- {at: 210, cluster: c0, what: mixed gang, group: gpu, lasts: -1}
