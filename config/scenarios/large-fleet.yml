description: "A fleet of 240 nodes of four kinds, shared by eight pools whose batches arrive over twelve minutes."
nodes:
  - { name: small, count: 130, cpu: 4, memory: 8GB }
  - { name: cpu, count: 50, cpu: 16, memory: 32GB }
  - { name: mem, count: 50, cpu: 8, memory: 96GB }
  - { name: gpu, count: 10, cpu: 16, memory: 64GB, gpu: 2 }
pools:
  resize: { cpu: 2, memory: 2GB, startup: 10s }
  transcode: { cpu: 4, memory: 6GB, startup: 20s }
  compile: { cpu: 8, memory: 12GB, startup: 30s }
  parse: { cpu: 1, memory: 5GB, startup: 15s }
  rank: { cpu: 2, memory: 28GB, startup: 40s }
  cluster: { cpu: 4, memory: 70GB, startup: 40s }
  detect: { cpu: 4, memory: 12GB, gpu: 1, startup: 45s }
  distil: { cpu: 8, memory: 40GB, gpu: 2, startup: 60s }
load:
  - { pool: resize, tasks: 12000, duration: 60s, cv: 0.5 }
  - { pool: transcode, at: 1m, tasks: 5000, duration: 80s, cv: 0.4 }
  - { pool: parse, at: 3m, tasks: 9000, duration: 45s, cv: 0.6 }
  - { pool: detect, at: 4m, tasks: 800, duration: 40s, cv: 0.4 }
  - { pool: rank, at: 5m, tasks: 3000, duration: 60s, cv: 0.5 }
  - { pool: compile, at: 7m, tasks: 1500, duration: 90s, cv: 0.4 }
  - { pool: cluster, at: 9m, tasks: 700, duration: 75s, cv: 0.4 }
  - { pool: distil, at: 12m, tasks: 120, duration: 80s, cv: 0.3 }
