description: "Every pool progresses: three pools each need the only node, and take turns."
nodes:
  - { name: big, cpu: 8, memory: 32GB }
pools:
  render: { cpu: 8, memory: 16GB, startup: 10s }
  solve: { cpu: 6, memory: 24GB, startup: 10s }
  pack: { cpu: 6, memory: 20GB, startup: 10s }
load:
  - { pool: render, tasks: 40, duration: 30s, cv: 0.3 }
  - { pool: solve, tasks: 40, duration: 30s, cv: 0.3 }
  - { pool: pack, tasks: 40, duration: 30s, cv: 0.3 }
