description: "Use the cluster: a lone pool takes all the room at once, with no ramp."
nodes:
  - { name: std, count: 4, cpu: 16, memory: 64GB }
pools:
  convert: { cpu: 2, memory: 4GB, startup: 20s }
load:
  - { pool: convert, tasks: 3000, duration: 20s, cv: 0.5 }
