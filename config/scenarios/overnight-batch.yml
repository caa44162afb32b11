description: "A batch of 2,000 packages on 40 workers, one of whose nodes is ten times slower. Speculation cuts its tail."
nodes:
  - { name: std, count: 9, cpu: 4, memory: 16GB }
  - { name: slow, count: 1, cpu: 4, memory: 16GB, slowdown: 10 }
pools:
  tariffs: { cpu: 1, memory: 2GB, startup: 20s, batch: {} }
load:
  - { pool: tariffs, tasks: 2000, duration: 30s, cv: 0.3 }
# Compare with --set speculation.threshold-percent=100, which turns it off.
settings: { speculation.threshold-percent: 90, speculation.multiplier: 2 }
