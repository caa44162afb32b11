description: "A mixed fleet of 45 nodes: pools that can run anywhere come first, and take the few nodes with GPUs or much memory."
nodes:
  - { name: small, count: 30, cpu: 4, memory: 12GB }
  - { name: std, count: 9, cpu: 16, memory: 48GB }
  - { name: mem, count: 3, cpu: 24, memory: 192GB }
  - { name: gpu, count: 3, cpu: 24, memory: 96GB, gpu: 2 }
pools:
  fetch: { cpu: 1, memory: 2GB, startup: 10s }
  encode: { cpu: 3, memory: 4GB, startup: 20s }
  join: { cpu: 4, memory: 60GB, startup: 30s }
  caption: { cpu: 6, memory: 20GB, gpu: 1, startup: 50s }
  tune: { cpu: 12, memory: 40GB, gpu: 2, startup: 60s }
load:
  - { pool: fetch, tasks: 12000, duration: 40s, cv: 0.5 }
  - { pool: encode, at: 2m, tasks: 4000, duration: 50s, cv: 0.4 }
  - { pool: caption, at: 4m, tasks: 250, duration: 35s, cv: 0.5 }
  - { pool: join, at: 6m, tasks: 380, duration: 55s, cv: 0.5 }
  - { pool: tune, at: 8m, tasks: 60, duration: 70s, cv: 0.3 }
