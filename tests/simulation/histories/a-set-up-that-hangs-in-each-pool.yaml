clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 5}
  - name: big
    most: 2
    pools: ['b:spot', 'a:spot']
  features: [slow cloud]
steps:
- {at: 10, cluster: c0, what: work, lasts: -1}
- {at: 40, cluster: c0, what: broken set-up, group: big, n: 2, lasts: -1}
