clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 8}
  - {name: gpu, most: 6, least: 1}
- name: c1
  platform: vms
  groups:
  - {name: cpu, most: 8}
  - name: big
    most: 2
    least: 1
    pools: ['b:spot', 'a:on-demand']
  features: [route]
steps:
- {at: 10, cluster: c0, what: storm, lasts: 90}
- {at: 70, cluster: c1, what: unlistable zone, group: big, lasts: -1}
- {at: 200, cluster: c1, what: mixed gang, lasts: -1}
- {at: 320, cluster: c1, what: ray restart}
- {at: 350, cluster: c1, what: mixed gang, group: big, lasts: -1}
hazards: [concurrent round, new VMs unlisted]
seed: 9518
