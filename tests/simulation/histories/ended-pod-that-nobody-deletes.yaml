clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 3}
  - {name: big, most: 5}
  features: [no restarts]
steps:
- {at: 70, cluster: c0, what: work, lasts: 700}
- {at: 200, cluster: c0, what: operator outage, group: big, lasts: -1}
