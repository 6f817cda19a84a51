clusters:
- name: c0
  platform: vms
  groups:
  - name: cpu
    most: 6
    pools: ['a:reservation/mine', 'b:spot']
  - name: big
    most: 4
    least: 1
    pools: ['a:reservation/mine', 'a:spot', 'b:flex-start']
  features: [small budget, cluster maximum, names are reused, adopted workers, list prices]
steps:
- {at: 10, cluster: c0, what: deadly work, group: big, n: 3, lasts: -1}
- {at: 70, cluster: c0, what: deadly work, group: big, n: 5, lasts: -1}
