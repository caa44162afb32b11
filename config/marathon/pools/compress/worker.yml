# The form for a consumer that you already have, and that finishes its task on SIGTERM.
# Put its command, such as `java -jar /opt/ocr/worker.jar`, in place of all that follows `supervise --`.
command: poolwright supervise -- poolwright worker -- gzip
cpu: 1
memory: 512MB
max: 20
env:
  AMQP_URL: amqp://guest:guest@127.0.0.1:5672
