description: "Force kills: half-hour tasks hold the cluster, and one is killed for a starved pool."
nodes:
  - { name: std, count: 3, cpu: 16, memory: 64GB }
pools:
  fit: { cpu: 4, memory: 16GB, startup: 30s }
  preview: { cpu: 4, memory: 8GB, startup: 15s }
load:
  - { pool: fit, tasks: 84, duration: 30m, cv: 0.25 }
  - { pool: preview, at: 5m, tasks: 1200, duration: 15s, cv: 0.5 }
