clusters:
- name: c2
  platform: vms
  groups:
  - name: cpu
    most: 4
    pools: ['b:spot', 'a:spot']
steps:
- {at: 30, cluster: c2, what: work, lasts: 700}
- {at: 160, cluster: c2, what: unlistable zone, lasts: -1}
