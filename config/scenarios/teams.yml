description: "Teams: a small team gets its guaranteed half beside a flood, and lends it before and after."
nodes:
  - { name: std, count: 3, cpu: 8, memory: 32GB }
pools:
  crawl: { cpu: 2, memory: 4GB, startup: 10s, team: web }
  index: { cpu: 2, memory: 4GB, startup: 10s, team: search }
load:
  - { pool: crawl, tasks: 4000, duration: 10s, cv: 0.5 }
  - { pool: index, at: 10m, tasks: 300, duration: 10s, cv: 0.5 }
settings:
  teams.web.share: 50%
  teams.search.share: 50%
