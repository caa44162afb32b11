# Runs a command once a task. `poolwright worker` fetches its own pill.
command: [poolwright, worker, --, cksum]
cpu: 0.5
memory: 256MB
env:
  AMQP_URL: amqp://guest:guest@127.0.0.1:5672
