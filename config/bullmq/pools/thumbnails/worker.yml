command: [node, ../../worker.mjs]
cpu: 1
memory: 512MB
startup: 1s
taskTime: 1s
