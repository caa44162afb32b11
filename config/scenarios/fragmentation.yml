description: "Mind fragmentation: small workers hold every node when a pool of 40 GB workers gets tasks."
nodes:
  - { name: std, count: 4, cpu: 16, memory: 64GB }
pools:
  scan: { cpu: 1, memory: 4GB, startup: 15s }
  index: { cpu: 4, memory: 40GB, startup: 40s }
load:
  - { pool: scan, tasks: 5000, duration: 35s, cv: 0.5 }
  - { pool: index, at: 8m, tasks: 100, duration: 60s, cv: 0.4 }
