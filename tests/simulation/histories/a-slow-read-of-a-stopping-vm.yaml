clusters:
- name: c0
  platform: vms
  groups:
  - name: cpu
    most: 2
    pools: ['b:spot', 'a:on-demand']
  - name: big
    most: 4
    least: 1
    pools: ['b:spot', 'a:spot']
  features: [movable, list prices, slices]
- name: c1
  platform: kuberay
  groups:
  - {name: cpu, most: 4}
  features: [route, movable, slow shutdown, shared nodes, slices]
steps:
- {at: 10, cluster: c1, what: work, n: 5, lasts: 120}
- {at: 10, cluster: c0, what: storm, lasts: 180}
- {at: 120, cluster: c0, what: raylet crash, group: big, n: 5}
- {at: 130, cluster: c1, what: preemption, n: 4}
hazards: [concurrent round, refused, partial list, stale list]
seed: 25981
