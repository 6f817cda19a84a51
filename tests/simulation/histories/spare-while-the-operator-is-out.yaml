clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 3}
  - {name: gpu, most: 2}
  features: [spare]
steps:
- {at: 120, cluster: c0, what: operator outage, group: gpu, lasts: -1}
- {at: 180, cluster: c0, what: work, group: gpu, lasts: -1}
