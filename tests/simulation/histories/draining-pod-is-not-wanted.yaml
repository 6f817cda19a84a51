clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 3}
  - {name: gpu, most: 6}
steps:
- {at: 240, cluster: c0, what: work, group: gpu, n: 2, lasts: -1}
- {at: 300, cluster: c0, what: new maximum, group: gpu}
