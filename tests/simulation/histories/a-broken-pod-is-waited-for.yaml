clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 8, least: 1}
steps:
- {at: 10, cluster: c0, what: one broken pod}
