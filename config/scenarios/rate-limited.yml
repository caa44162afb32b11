description: "Keep no worker idle beside a backlog: two queues have rate limits, and only one declares its own."
nodes:
  - { name: std, count: 5, cpu: 16, memory: 64GB }
pools:
  mail: { cpu: 2, memory: 4GB, startup: 20s, cap: { perSecond: 1 } }
  geocode: { cpu: 2, memory: 4GB, startup: 20s, cap: { perSecond: 1, hidden: true } }
  resize: { cpu: 2, memory: 4GB, startup: 20s }
load:
  - { pool: mail, tasks: 3000, duration: 3s, cv: 0.3 }
  - { pool: geocode, tasks: 3000, duration: 3s, cv: 0.3 }
  - { pool: resize, tasks: 4500, duration: 20s, cv: 0.3 }
