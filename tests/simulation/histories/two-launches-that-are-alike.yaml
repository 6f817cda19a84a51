clusters:
- name: c0
  platform: vms
  groups:
  - name: cpu
    most: 5
    pools: ['b:spot', 'a:spot']
  - {name: big, most: 4}
  features: [spot, slow cloud, adopted workers]
steps:
- {at: 90, cluster: c0, what: low stock, n: 2, lasts: -1}
- {at: 270, cluster: c0, what: mixed gang, n: 2, lasts: -1}
- {at: 300, cluster: c0, what: work, n: 3, lasts: -1}
