clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 2, hosts: 2}
  - {name: gpu, most: 3}
  features: [spend cap, short set-up, movable, firewall, shared nodes, RayService, slices]
steps:
- {at: 10, cluster: c0, what: storm, lasts: 90}
- {at: 30, cluster: c0, what: work, n: 4, lasts: -1}
- {at: 100, cluster: c0, what: refused pods, n: 4, lasts: -1}
- {at: 220, cluster: c0, what: work, group: gpu, n: 4, lasts: -1}
hazards: [crash before, concurrent round, stale list, new VMs unlisted, event lost, event repeated, event late]
seed: 37278
