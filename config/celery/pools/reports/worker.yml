# One task at a time. The prefork pool can repeat a task when SIGTERM comes just as that task starts.
command: >-
  celery --workdir ../.. --app tasks worker --without-mingle --without-gossip
  --queues "$POOLWRIGHT_QUEUE" --pool solo --hostname "$POOLWRIGHT_WORKER_ID@%h"
cpu: 2
memory: 1GB
startup: 2s
taskTime: 1s
# Redis hands out a killed worker's task again only after the visibility timeout.
interruptible: false
