clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 3}
  - {name: big, most: 8}
  features: [small budget, short set-up, slow shutdown, older operator, no restarts, slices]
steps:
- {at: 10, cluster: c0, what: deadly work, n: 4, lasts: -1}
- {at: 130, cluster: c0, what: no room, n: 3, lasts: -1}
- {at: 190, cluster: c0, what: mixed gang, lasts: -1}
