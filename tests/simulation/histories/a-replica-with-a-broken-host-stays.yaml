clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 3, least: 2, hosts: 2}
steps:
- {at: 20, cluster: c0, what: one broken pod}
