command: [node, ../../worker.js]
cpu: 1
memory: 4GB
startup: 1s
taskTime: 1s
