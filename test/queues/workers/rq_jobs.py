"""The job of the RQ tests. Run as a program, it publishes a job for each line of JSON: [queue, seconds until due]."""

import json
import os
import sys
from datetime import timedelta

from redis import Redis
from rq import Queue, get_current_job


def held():
    """Lasts until the test pushes to the list "release:WORKER", and fails with any text but "ok"."""
    job = get_current_job()
    job.connection.rpush(f"taken:{job.worker_name}", os.getpid())
    _, outcome = job.connection.blpop(f"release:{job.worker_name}")
    if outcome != b"ok":
        raise ValueError(outcome.decode())


if __name__ == "__main__":
    redis = Redis.from_url(sys.argv[1])
    for line in sys.stdin:
        name, due_in = json.loads(line)
        queue = Queue(name, connection=redis)
        if due_in is None:
            queue.enqueue("rq_jobs.held")
        else:
            queue.enqueue_in(timedelta(seconds=due_in), "rq_jobs.held")
        print(flush=True)
