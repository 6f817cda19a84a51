clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 3}
  - {name: gpu, most: 3}
steps:
- {at: 130, cluster: c0, what: one broken pod, group: gpu}
- {at: 140, cluster: c0, what: mixed gang, group: gpu, lasts: -1}
- {at: 150, cluster: c0, what: stuck terminating, group: gpu, lasts: -1}
- {at: 270, cluster: c0, what: work, n: 3, lasts: 120}
