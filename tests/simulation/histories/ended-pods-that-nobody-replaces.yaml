clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 7, least: 2}
  features: [no restarts]
steps:
- {at: 10, cluster: c0, what: work, lasts: -1}
- {at: 20, cluster: c0, what: operator outage, lasts: -1}
- {at: 30, cluster: c0, what: ray restart}
