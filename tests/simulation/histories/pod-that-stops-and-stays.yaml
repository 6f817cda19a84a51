clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 2, hosts: 2}
  - {name: gpu, most: 3, least: 2}
  features: [autopilot, no restarts]
steps:
- {at: 60, cluster: c0, what: work, lasts: 700}
- {at: 180, cluster: c0, what: preemption, group: gpu, n: 3}
- {at: 210, cluster: c0, what: stuck terminating, lasts: -1}
