clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 6}
  - name: gpu
    most: 3
    least: 1
    pools: ['b:spot', 'a:spot']
  features: [spend cap, route in one zone]
steps:
- {at: 10, cluster: c0, what: storm, lasts: 180}
- {at: 40, cluster: c0, what: new price, group: gpu, n: 5}
hazards: [crash before, crash after]
seed: 64122
