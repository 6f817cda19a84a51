clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 2}
  features: [route, redis]
steps:
- {at: 60, cluster: c0, what: hung head}
