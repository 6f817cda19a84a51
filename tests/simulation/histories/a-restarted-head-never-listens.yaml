clusters:
- name: c0
  platform: vms
  groups:
  - {name: cpu, most: 5}
  - {name: big, most: 3}
  - {name: gpu, most: 3, least: 2}
  features: [redis]
steps:
- {at: 180, cluster: c0, what: lost head, group: big, n: 2, lasts: -1}
- {at: 210, cluster: c0, what: gcs outage, group: gpu, n: 2, lasts: -1}
- {at: 300, cluster: c0, what: work, group: gpu, lasts: -1}
