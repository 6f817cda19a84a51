clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 5}
  - {name: gpu, most: 3, least: 2}
steps:
- {at: 10, cluster: c0, what: operator outage, lasts: 120}
- {at: 20, cluster: c0, what: deadly work, group: gpu, lasts: -1}
- {at: 80, cluster: c0, what: operator outage, group: gpu, lasts: -1}
