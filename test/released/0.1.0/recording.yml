description: 3.8s of load, recorded from 2026-01-15T12:00:01.275Z
settings:
  scaling.interval: 100ms
  scaling.scale-after: 1s
  scaling.supervisor: smart
  scaling.goal: finish-together
  scaling.force-kill-after: 120s
  scaling.force-kill-budget: 0.5%
  scaling.grow-early: "true"
  scaling.observe-window: 1s
  tasks.max-duration: 43200s
nodes:
  - { name: node, count: 1, cpu: 8, memory: 8192MB }
pools:
  broken: { cpu: 1, memory: 64MB, min: 1, startup: 20s, taskTime: 30s }
  steady: { cpu: 1, memory: 64MB, min: 1, startup: 20s, taskTime: 30s }
  stubborn: { cpu: 1, memory: 64MB, startup: 20s, taskTime: 30s }
  upper: { cpu: 1, memory: 64MB, max: 1, startup: 0.431s, taskTime: 30s }
load:
  - { pool: upper, from: 0s, until: 3.794s, tasks: 7, duration: 0.168s }
