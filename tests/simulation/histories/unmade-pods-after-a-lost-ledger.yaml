clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 3, least: 1, hosts: 2}
  - {name: big, most: 6}
  - {name: gpu, most: 4, least: 1, hosts: 2}
  features: [autopilot]
steps:
- {at: 736090, cluster: c0, what: work, group: big, lasts: 120}
- {at: 1694170, cluster: c0, what: storm, lasts: 180}
- {at: 1694180, cluster: c0, what: preemption, group: gpu}
- {at: 1694210, cluster: c0, what: damaged ledger, group: gpu}
hazards: [crash before, concurrent round, refused, partial list, clock skew, event repeated, event late]
seed: 1539
