clusters:
- name: c0
  platform: vms
  groups:
  - name: cpu
    most: 4
    pools: ['b:spot', 'a:on-demand']
  - {name: big, most: 3, least: 2}
  features: [small budget, short set-up, route in one zone]
steps:
- {at: 40, cluster: c0, what: deadly work, group: big, lasts: -1}
- {at: 50, cluster: c0, what: deadly work, lasts: -1}
