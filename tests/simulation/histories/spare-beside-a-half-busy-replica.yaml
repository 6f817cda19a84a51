clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 4, hosts: 2}
  features: [spare]
steps:
- {at: 300, cluster: c0, what: work, lasts: -1}
