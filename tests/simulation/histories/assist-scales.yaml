clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 7, least: 2}
  mode: assist
steps: []
