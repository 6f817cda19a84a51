clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 3}
  - name: gpu
    most: 7
    pools: ['b:spot', 'a:spot']
steps:
- {at: 10, cluster: c0, what: work, group: gpu, n: 2, lasts: -1}
- {at: 10, cluster: c0, what: storm, lasts: 180}
- {at: 220, cluster: c0, what: zone outage, lasts: -1}
- {at: 280, cluster: c0, what: work, group: gpu, n: 4, lasts: -1}
