description: "Wait targets: a stream that triples, and hourly bursts, start in time beside a flood, with no min."
nodes:
  - { name: std, count: 4, cpu: 16, memory: 64GB }
pools:
  notify: { cpu: 2, memory: 4GB, startup: 15s, maxWait: 10s }
  export: { cpu: 2, memory: 4GB, startup: 20s, maxWait: 3m }
  ocr: { cpu: 2, memory: 6GB, startup: 20s }
load:
  - { pool: ocr, tasks: 5000, duration: 30s, cv: 0.5 }
  - { pool: notify, from: 0s, until: 100m, rate: 1, duration: 4s, cv: 0.5 }
  - { pool: notify, from: 20m, until: 80m, rate: 0.5, duration: 4s, cv: 0.5 }
  - { pool: notify, from: 25m, until: 75m, rate: 0.5, duration: 4s, cv: 0.5 }
  - { pool: notify, from: 30m, until: 70m, rate: 0.5, duration: 4s, cv: 0.5 }
  - { pool: notify, from: 35m, until: 65m, rate: 0.5, duration: 4s, cv: 0.5 }
  - { pool: export, at: 15m, tasks: 150, duration: 10s, cv: 0.5 }
  - { pool: export, at: 75m, tasks: 150, duration: 10s, cv: 0.5 }
