clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 2}
  - name: big
    most: 7
    pools: ['b:spot', 'a:spot']
  mode: assist
steps:
- {at: 110, cluster: c0, what: work, group: big, lasts: 700}
- {at: 120, cluster: c0, what: damaged ledger, group: big}
- {at: 130, cluster: c0, what: unlistable zone, group: big, lasts: -1}
