clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 2, hosts: 2}
steps:
- {at: 250, cluster: c0, what: low stock, lasts: -1}
- {at: 260, cluster: c0, what: gang, lasts: -1}
