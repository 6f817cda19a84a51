clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 2}
  - name: big
    most: 7
    pools: ['a:reservation/mine', 'a:spot', 'b:flex-start']
steps:
- {at: 30, cluster: c0, what: work, lasts: -1}
- {at: 90, cluster: c0, what: unlistable home, lasts: -1}
- {at: 100, cluster: c0, what: empty notice, group: big}
- {at: 220, cluster: c0, what: work, n: 3, lasts: -1}
