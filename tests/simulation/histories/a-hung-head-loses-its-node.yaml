clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 8}
  features: [redis, slow shutdown]
steps:
- {at: 70, cluster: c0, what: hung head}
- {at: 140, cluster: c0, what: lost head node}
