clusters:
- name: c0
  platform: vms
  groups:
  - name: cpu
    most: 7
    pools: ['b:spot', 'a:on-demand']
  features: [spot, movable, list prices]
steps:
- {at: 60, cluster: c0, what: work, lasts: -1}
- {at: 120, cluster: c0, what: zone outage, n: 3, lasts: 120}
- {at: 300, cluster: c0, what: dropped pool, n: 2}
