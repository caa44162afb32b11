description: "Do not flap: two similar streams keep a small cluster 90% busy without trading workers."
nodes:
  - { name: std, count: 2, cpu: 16, memory: 64GB }
pools:
  orders: { cpu: 2, memory: 8GB, startup: 30s }
  invoices: { cpu: 2, memory: 8GB, startup: 30s }
load:
  - { pool: orders, from: 0s, until: 2h, rate: 0.3, duration: 24s, cv: 0.5 }
  - { pool: invoices, from: 0s, until: 2h, rate: 0.3, duration: 24s, cv: 0.5 }
