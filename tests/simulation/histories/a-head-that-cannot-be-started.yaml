clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 2}
  features: [slow cloud]
steps:
- {at: 120, cluster: c0, what: work, lasts: 120}
- {at: 130, cluster: c0, what: sold out, lasts: -1}
- {at: 250, cluster: c0, what: lost head, n: 2, lasts: -1}
