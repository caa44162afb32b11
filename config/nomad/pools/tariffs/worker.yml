# Runs the packages of `poolwright batch submit --pool tariffs`, beside the RabbitMQ pools.
source: embedded
command: [poolwright, worker, --, tr, a-z, A-Z]
cpu: 1
memory: 256MB
max: 4
