clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 3, hosts: 2}
steps:
- {at: 60, cluster: c0, what: work, n: 2, lasts: -1}
- {at: 70, cluster: c0, what: one broken pod}
