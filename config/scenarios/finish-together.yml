description: "Finish together: of two pools with as many tasks, the slower gets more workers."
nodes:
  - { name: std, count: 4, cpu: 16, memory: 64GB }
pools:
  thumbnails: { cpu: 2, memory: 4GB, startup: 15s }
  transcode: { cpu: 2, memory: 4GB, startup: 15s }
load:
  - { pool: thumbnails, tasks: 2000, duration: 12s, cv: 0.4 }
  - { pool: transcode, tasks: 2000, duration: 36s, cv: 0.4 }
