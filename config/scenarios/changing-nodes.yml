description: "Nodes come and go: two join, one is drained and one is lost, under load."
nodes:
  - { name: std, count: 4, cpu: 16, memory: 64GB }
pools:
  extract: { cpu: 2, memory: 4GB, startup: 20s }
  embed: { cpu: 4, memory: 24GB, startup: 30s }
load:
  - { pool: extract, tasks: 3000, duration: 20s, cv: 0.5 }
  - { pool: embed, tasks: 500, duration: 40s, cv: 0.5 }
events:
  - { at: 10m, addNodes: { name: extra, count: 2, cpu: 16, memory: 64GB } }
  - { at: 20m, drainNode: std-1 }
  - { at: 25m, removeNode: std-1 }
  - { at: 30m, removeNode: std-3 }
