description: "A fleet of 110 nodes: three pools may use only labelled nodes, which the other two may use as well."
nodes:
  - { name: std, count: 85, cpu: 8, memory: 24GB }
  - { name: fast, count: 15, cpu: 12, memory: 48GB, labels: { disk: nvme } }
  - { name: dmz, count: 10, cpu: 4, memory: 16GB, labels: { network: dmz } }
pools:
  scan: { cpu: 2, memory: 3GB, startup: 10s }
  extract: { cpu: 2, memory: 9GB, startup: 20s }
  compact: { cpu: 3, memory: 12GB, startup: 25s, nodes: { disk: nvme } }
  backup: { cpu: 1, memory: 4GB, startup: 15s, nodes: { disk: nvme }, maxPerNode: 2 }
  deliver: { cpu: 1, memory: 2GB, startup: 10s, nodes: { network: dmz } }
load:
  - { pool: scan, tasks: 11000, duration: 50s, cv: 0.5 }
  - { pool: extract, at: 3m, tasks: 7000, duration: 60s, cv: 0.4 }
  - { pool: deliver, at: 4m, tasks: 3400, duration: 30s, cv: 0.6 }
  - { pool: compact, at: 6m, tasks: 2200, duration: 50s, cv: 0.5 }
  - { pool: backup, at: 10m, tasks: 700, duration: 40s, cv: 0.4 }
