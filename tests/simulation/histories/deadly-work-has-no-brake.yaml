clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 4, least: 1, hosts: 2}
  - {name: big, most: 6, least: 2}
steps:
- {at: 250, cluster: c0, what: deadly work, lasts: -1}
