description: "Tasks may run 12 hours: pills wait for ten-hour tasks that must not be killed."
nodes:
  - { name: std, count: 2, cpu: 16, memory: 64GB }
pools:
  assemble: { cpu: 4, memory: 16GB, startup: 30s, interruptible: false }
  report: { cpu: 4, memory: 8GB, startup: 15s }
load:
  - { pool: assemble, tasks: 12, duration: 10h }
  - { pool: report, at: 1h, tasks: 300, duration: 2m, cv: 0.3 }
