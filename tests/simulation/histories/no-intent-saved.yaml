clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 2, least: 2}
  - name: gpu
    most: 4
    least: 2
    pools: ['b:spot', 'a:spot']
steps:
- {at: 10, cluster: c0, what: storm, lasts: 90}
hazards: [crash before, crash after, refused, store outage, stale list, event lost, event repeated]
seed: 597
