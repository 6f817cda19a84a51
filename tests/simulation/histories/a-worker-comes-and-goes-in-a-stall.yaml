clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 3, least: 1}
  - name: big
    most: 8
    pools: ['a:reservation/mine', 'b:spot']
  - {name: gpu, most: 7}
  features: [short set-up, spot, spare, cluster maximum]
- name: c1
  platform: kuberay
  groups:
  - {name: cpu, most: 7}
  - {name: gpu, most: 6, least: 1}
  mode: observe
  features: [route, small budget, movable, autopilot, older operator]
- name: c2
  platform: vms
  groups:
  - name: cpu
    most: 6
    least: 2
    pools: ['a:flex-start']
  - name: gpu
    most: 5
    least: 1
    pools: ['b:spot', 'a:on-demand']
  features: [spend cap, small budget, short set-up, movable, cluster maximum]
steps:
- {at: 10, cluster: c0, what: storm, lasts: 180}
- {at: 120, cluster: c0, what: broken set-up, group: big, lasts: -1}
- {at: 120, cluster: c1, what: no room, lasts: -1}
- {at: 120, cluster: c2, what: work, group: gpu, lasts: 40}
- {at: 150, cluster: c2, what: zone outage, group: gpu, n: 3, lasts: -1}
- {at: 180, cluster: c0, what: low stock, group: big, n: 5, lasts: 40}
- {at: 180, cluster: c1, what: work, n: 2, lasts: -1}
- {at: 210, cluster: c0, what: work, group: big, n: 3, lasts: -1}
- {at: 210, cluster: c1, what: mixed gang, group: gpu, lasts: 700}
- {at: 210, cluster: c2, what: work, group: gpu, n: 4, lasts: -1}
hazards: [stall, store outage, partial list, new VMs unlisted, event lost]
seed: 56987
