clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 2}
  - {name: big, most: 2}
steps:
- {at: 10, cluster: c0, what: storm, lasts: 90}
- {at: 20, cluster: c0, what: work, group: big, n: 3, lasts: -1}
hazards: [crash before, crash after, stall, concurrent round, answer lost, store outage, partial list]
seed: 45
