clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 3}
  features: [RayJob]
steps:
- {at: 120, cluster: c0, what: failed job}
