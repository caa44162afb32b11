description: "Every pool progresses: a second pool gets workers while the first holds the whole cluster."
nodes:
  - { name: std, count: 4, cpu: 16, memory: 64GB }
pools:
  crawl: { cpu: 2, memory: 4GB, startup: 15s }
  classify: { cpu: 2, memory: 8GB, startup: 30s }
load:
  - { pool: crawl, tasks: 4000, duration: 20s, cv: 0.5 }
  - { pool: classify, at: 10m, tasks: 600, duration: 45s, cv: 0.5 }
