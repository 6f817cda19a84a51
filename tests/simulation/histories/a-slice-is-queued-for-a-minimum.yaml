clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 8}
  - name: gpu
    most: 2
    least: 2
    pools: ['a:flex-start', 'b:on-demand']
  features: [slices]
steps:
- {at: 180, cluster: c0, what: known end, group: gpu}
- {at: 390, cluster: c0, what: sold out, group: gpu, lasts: -1}
