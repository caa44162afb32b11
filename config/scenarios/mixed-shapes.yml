description: "Counts and placement together: only a mix of CPU-heavy and memory-heavy workers fills a node."
nodes:
  - { name: std, count: 6, cpu: 16, memory: 64GB }
pools:
  encode: { cpu: 4, memory: 4GB, startup: 20s }
  train: { cpu: 1, memory: 12GB, startup: 30s }
load:
  - { pool: encode, tasks: 3200, duration: 20s, cv: 0.5 }
  - { pool: train, tasks: 1400, duration: 60s, cv: 0.5 }
