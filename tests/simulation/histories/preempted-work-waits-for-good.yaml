clusters:
- name: c0
  platform: vms
  groups:
  - name: cpu
    most: 4
    pools: ['b:spot', 'a:on-demand']
  - {name: big, most: 6}
  - name: gpu
    most: 7
    pools: ['a:flex-start']
  features: [redis, small budget, slow shutdown, route in one zone, names are reused, list prices, slices]
- name: c1
  platform: kuberay
  groups:
  - {name: cpu, most: 2, least: 2, hosts: 2}
  features: [short set-up, lasts hours, spot, RayService, no restarts]
- name: c2
  platform: vms
  groups:
  - {name: cpu, most: 2}
  - name: big
    most: 6
    least: 1
    pools: ['a:reservation/mine', 'b:spot']
  mode: assist
  features: [short set-up, slow shutdown, firewall, slow cloud, adopted workers, list prices]
steps:
- {at: 30, cluster: c0, what: pause, group: gpu, n: 2, lasts: -1}
- {at: 60, cluster: c2, what: work, n: 5, lasts: 700}
- {at: 150, cluster: c0, what: work, group: gpu, n: 2, lasts: -1}
- {at: 180, cluster: c2, what: preemption, group: big, n: 2}
- {at: 280, cluster: c1, what: work, lasts: -1}
- {at: 300, cluster: c2, what: work, n: 2, lasts: -1}
