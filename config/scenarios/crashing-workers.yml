description: "Workers crash: a few at random, and a whole pool for ten minutes, which puts it in error mode."
nodes:
  - { name: std, count: 3, cpu: 16, memory: 64GB }
pools:
  parse: { cpu: 2, memory: 4GB, startup: 15s }
  notify: { cpu: 2, memory: 4GB, startup: 15s }
load:
  - { pool: parse, tasks: 2000, duration: 20s, cv: 0.4 }
  - { pool: notify, tasks: 2000, duration: 20s, cv: 0.4 }
crashes:
  - { pool: parse, meanLife: 2h }
  - { pool: notify, meanLife: 2s, from: 10m, until: 20m }
