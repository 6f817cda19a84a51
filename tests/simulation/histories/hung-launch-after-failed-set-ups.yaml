clusters:
- name: c1
  platform: vms
  groups:
  - {name: cpu, most: 4}
  features: [slow cloud]
steps:
- {at: 120, cluster: c1, what: work, lasts: -1}
- {at: 190, cluster: c1, what: broken set-up, lasts: -1}
- {at: 220, cluster: c1, what: hung launch}
