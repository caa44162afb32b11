command: [node, ../../worker.mjs]
cpu: 2
memory: 1GB
startup: 1s
taskTime: 1s
