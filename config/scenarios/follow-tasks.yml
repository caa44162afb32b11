description: "Follow the tasks: workers rise and fall with a stream, down to none."
nodes:
  - { name: std, count: 4, cpu: 16, memory: 64GB }
pools:
  mail: { cpu: 1, memory: 2GB, startup: 10s }
load:
  - { pool: mail, from: 0s, until: 20m, rate: 2, duration: 20s, cv: 0.3 }
  - { pool: mail, from: 20m, until: 40m, rate: 0.3, duration: 20s, cv: 0.3 }
  - { pool: mail, at: 1h, tasks: 5, duration: 20s }
