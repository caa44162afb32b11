command: [node, ../../worker.js]
cpu: 2
memory: 12GB
startup: 1s
taskTime: 4s
