clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 3}
  - name: big
    most: 6
    least: 2
    pools: ['b:spot', 'a:spot']
  - name: gpu
    most: 4
    pools: ['b:spot', 'a:spot']
  features: [slow shutdown, route in one zone, adopted workers, list prices]
steps:
- {at: 10, cluster: c0, what: storm, lasts: 90}
- {at: 40, cluster: c0, what: preemption, group: big, n: 4}
hazards: [stall, refused, answer lost, stale list, new VMs unlisted, event lost, event repeated]
seed: 18454
