clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 8}
  - {name: big, most: 3, hosts: 2}
  features: [route, spend cap, long idle, RayService, slices]
steps:
- {at: 60, cluster: c0, what: work, group: big, lasts: -1}
- {at: 120, cluster: c0, what: drained by hand, group: big, n: 5}
- {at: 240, cluster: c0, what: owner set back, n: 4}
