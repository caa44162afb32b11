description: "Good neighbours: another owner's service gets room during a flood, and one in a crash loop does not make us flap."
nodes:
  - { name: std, count: 4, cpu: 16, memory: 64GB }
pools:
  crawl: { cpu: 2, memory: 4GB, startup: 15s }
load:
  - { pool: crawl, tasks: 8000, duration: 15s, cv: 0.5 }
events:
  - { at: 5m, otherJob: { name: api, cpu: 4, memory: 8GB, count: 2, priority: 90, runsFor: 30m } }
  - { at: 10m, otherJob: { name: broken, cpu: 4, memory: 8GB, runsFor: 10s, returnsAfter: 20s } }
