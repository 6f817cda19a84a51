clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 4}
steps:
- {at: 10, cluster: c0, what: work, lasts: 40}
