command: [node, ../../worker.js]
cpu: 1
memory: 2GB
startup: 1s
taskTime: 2s
