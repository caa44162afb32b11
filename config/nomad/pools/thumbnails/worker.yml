# Small workers for short tasks. Any consumer that finishes its task on SIGTERM can stand here.
command: [poolwright, worker, --, sleep, 1]
cpu: 500m
memory: 256MB
max: 8
env:
  AMQP_URL: amqp://guest:guest@127.0.0.1:5672
