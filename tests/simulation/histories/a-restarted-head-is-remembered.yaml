clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 6}
  - {name: gpu, most: 4, least: 1}
  features: [slices]
- name: c1
  platform: vms
  groups:
  - name: cpu
    most: 4
    pools: ['b:spot', 'a:on-demand']
  - name: big
    most: 3
    pools: ['b:spot', 'a:spot']
  features: [spend cap, short set-up, long idle, lasts hours, spot, spare, movable, list prices]
steps:
- {at: 120, cluster: c1, what: lost head, n: 5, lasts: 40}
- {at: 180, cluster: c0, what: refused pods, n: 2, lasts: -1}
- {at: 240, cluster: c0, what: work, group: gpu, n: 5, lasts: -1}
