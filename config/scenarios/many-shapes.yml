description: "All rules at once: five shapes on three kinds of node, with batches arriving over twenty minutes."
nodes:
  - { name: cpu, count: 2, cpu: 32, memory: 64GB }
  - { name: std, count: 4, cpu: 16, memory: 64GB }
  - { name: mem, count: 2, cpu: 16, memory: 128GB }
pools:
  fetch: { cpu: 1, memory: 3GB, startup: 10s }
  encode: { cpu: 4, memory: 4GB, startup: 20s }
  detect: { cpu: 3, memory: 8GB, startup: 20s }
  train: { cpu: 2, memory: 20GB, startup: 40s }
  merge: { cpu: 6, memory: 44GB, startup: 30s }
load:
  - { pool: encode, tasks: 3000, duration: 20s, cv: 0.5 }
  - { pool: fetch, at: 3m, tasks: 5000, duration: 12s, cv: 0.7 }
  - { pool: train, at: 6m, tasks: 700, duration: 80s, cv: 0.4 }
  - { pool: detect, at: 12m, tasks: 1500, duration: 30s, cv: 0.5 }
  - { pool: merge, at: 20m, tasks: 120, duration: 90s, cv: 0.3 }
