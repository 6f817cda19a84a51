clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 3}
  - name: gpu
    most: 2
    least: 2
    pools: ['a:flex-start', 'b:on-demand']
steps:
- {at: 631020, cluster: c0, what: new mode}
- {at: 1311960, cluster: c0, what: work, lasts: -1}
