clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 5, least: 1}
  - name: gpu
    most: 7
    least: 1
    pools: ['b:spot', 'a:spot']
  features: [route in one zone]
steps: []
