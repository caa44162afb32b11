# Larger workers whose tasks must not be cut short.
command: [poolwright, worker, --, sleep, 5]
cpu: 2
memory: 1GB
interruptible: false
env:
  AMQP_URL: amqp://guest:guest@127.0.0.1:5672
