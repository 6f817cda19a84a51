clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 5}
  - name: big
    most: 2
    least: 1
    pools: ['b:spot', 'a:on-demand']
steps:
- {at: 130, cluster: c0, what: pause, group: big, lasts: 300}
- {at: 250, cluster: c0, what: deletion, group: big}
