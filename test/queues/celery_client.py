"""Publishes and takes tasks with Celery's own transport: one JSON command a line, each answered by a line."""
import json
import sys

from celery import Celery

app = Celery(broker=sys.argv[1])
channel = app.connection_for_read().default_channel
held = {}

for line in sys.stdin:
    verb, queue, options = json.loads(line)
    if verb == "publish":
        transport = options.pop("transport", None)
        producer = Celery(broker=sys.argv[1], broker_transport_options=transport) if transport else app
        for _ in range(options.pop("count")):
            producer.send_task("work", queue=queue, **options)
    elif verb == "take":
        held[queue, options["worker"]] = channel.basic_get(queue)
    elif verb == "finish":
        held.pop((queue, options["worker"])).ack()
    print(flush=True)
