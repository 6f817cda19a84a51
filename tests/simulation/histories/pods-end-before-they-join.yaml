clusters:
- name: c0
  platform: kuberay
  groups:
  - {name: cpu, most: 2, hosts: 2}
  - {name: big, most: 2}
  features: [short set-up, long idle, slow shutdown, autopilot, no restarts, slices]
steps:
- {at: 150, cluster: c0, what: broken pods, group: big, n: 3, lasts: -1}
- {at: 190, cluster: c0, what: work, n: 3, lasts: -1}
