"""The workers' Celery app. To publish: python3 tasks.py QUEUE COUNT [SECONDS]"""
import os
import sys
import time

from celery import Celery
from redis import Redis

REDIS_URL = os.environ.get("REDIS_URL", "redis://127.0.0.1:6379")

app = Celery("tasks", broker=REDIS_URL)
app.conf.update(
    # A running task stays in Redis, where Poolwright can count it and a crash cannot lose it.
    task_acks_late=True,
    task_reject_on_worker_lost=True,
    # A worker holds no task that it is not running, so a new worker can have it.
    worker_prefetch_multiplier=1,
    # Longer than the longest task, or that task runs twice.
    broker_transport_options={"visibility_timeout": 3600},
)
redis = Redis.from_url(REDIS_URL)


@app.task(bind=True, name="work")
def work(task, seconds):
    """Stands in for real work, and leaves a trail by which a lost or repeated task would show."""
    queue = task.request.delivery_info["routing_key"]
    redis.rpush(f"started:{queue}", task.request.id)
    time.sleep(seconds)
    redis.rpush(f"finished:{queue}", task.request.id)


if __name__ == "__main__":
    queue, count, seconds, *_ = [*sys.argv[1:], 1]
    for _ in range(int(count)):
        work.apply_async([float(seconds)], queue=queue)
