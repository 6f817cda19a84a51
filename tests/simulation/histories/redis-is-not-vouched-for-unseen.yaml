clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 4}
  features: [redis]
steps:
- {at: 60, cluster: c0, what: unlistable pods, lasts: -1}
- {at: 70, cluster: c0, what: redis outage, lasts: -1}
