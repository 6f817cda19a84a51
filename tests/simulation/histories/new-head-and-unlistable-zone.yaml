clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 2}
  - {name: big, most: 5}
  - name: gpu
    most: 3
    least: 2
    pools: ['b:spot', 'a:spot']
steps:
- {at: 70, cluster: c0, what: lost head, group: big, lasts: 40}
- {at: 80, cluster: c0, what: unlistable zone, lasts: -1}
