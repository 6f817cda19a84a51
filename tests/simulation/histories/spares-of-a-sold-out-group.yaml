clusters:
- name: c0
  platform: vms
  groups:
  - name: cpu
    most: 8
    least: 2
    pools: ['b:spot', 'a:spot']
  - name: big
    most: 5
    pools: ['b:spot', 'a:on-demand']
  - name: gpu
    most: 2
    least: 2
    pools: ['b:spot', 'a:on-demand']
  features: [spare, movable, firewall, slow cloud]
steps:
- {at: 10, cluster: c0, what: sold out, n: 3, lasts: -1}
- {at: 70, cluster: c0, what: work, n: 2, lasts: -1}
