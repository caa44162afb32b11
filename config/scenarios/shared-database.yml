description: "Add no worker that cannot help: there is room for 40, but a database feeds only 20."
nodes:
  - { name: std, count: 5, cpu: 16, memory: 64GB }
pools:
  import: { cpu: 2, memory: 4GB, startup: 20s }
  resize: { cpu: 2, memory: 4GB, startup: 20s }
databases:
  - { pools: [import], capacity: 20 }
load:
  - { pool: import, tasks: 9000, duration: 20s, cv: 0.3 }
  - { pool: resize, tasks: 4500, duration: 20s, cv: 0.3 }
