clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 8, least: 1}
  features: [adopted workers]
steps:
- {at: 10, cluster: c0, what: storm, lasts: 180}
- {at: 60, cluster: c0, what: preemption, n: 2}
hazards: [crash before, stall, concurrent round, refused, answer lost, partial list, stale list, clock skew, event repeated,
  event late]
seed: 17500
