clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 6}
  - {name: big, most: 8, least: 1}
  - {name: gpu, most: 4}
  features: [short set-up]
steps:
- {at: 40, cluster: c0, what: scheduling gate, n: 2, lasts: -1}
- {at: 70, cluster: c0, what: scheduling gate, group: big, n: 2, lasts: -1}
- {at: 100, cluster: c0, what: mixed gang, group: gpu, n: 5, lasts: -1}
- {at: 130, cluster: c0, what: work, group: gpu, n: 3, lasts: -1}
