import type { Policy, Pool } from "../model/snapshot.js";
import { streamLoad, taskCount } from "./demand.js";

const HOUR_MS = 3_600_000;

/** A stream is assumed to last this long, so that a pool which cannot keep up still has a finite completion time. */
const STREAM_HORIZON_MS = HOUR_MS;

/** A higher power holds completion times closer together; a lower one packs the nodes more tightly. */
export const VALUE_POWER = 4;

/** A pool's last tasks end about this many task times after its queue is empty. */
const TAIL_TASK_TIMES = 3;
/** A late pool of long tasks cannot be helped by more workers, so time beyond a minute a task counts extra. */
const LONG_TAIL_TASK_TIMES = 4;
const LONG_TASK_MS = 60_000;

/** How long `workers` take to work off the pool's tasks and those that arrive meanwhile. */
export function workOffMs(pool: Pool, workers: number): number {
  const workMs = (taskCount(pool) * pool.taskTimeMs) / pool.concurrency;
  const load = streamLoad(pool);
  const whileStreamingMs = workers > load ? workMs / (workers - load) : Number.POSITIVE_INFINITY;
  return Math.min(whileStreamingMs, (workMs + load * STREAM_HORIZON_MS) / workers);
}

/** What the `k`-th worker of a pool is worth. It falls with `k`. `size` is a worker's share of the cluster. */
export function workerValue({ goal }: Policy, pool: Pool, size: number, k: number): number {
  const { weight, concurrency } = pool;
  const taskTimeMs = Math.max(1, pool.taskTimeMs);
  // Midway between k - 1 and k workers, so that shares round to the nearest count.
  const workMs = workOffMs(pool, k - 0.5);
  if (goal === "shortest-wait") {
    const tasksQueuedOnIt = (workMs * concurrency) / taskTimeMs;
    return (weight * tasksQueuedOnIt) / taskTimeMs;
  }
  const tailMs = TAIL_TASK_TIMES * taskTimeMs + LONG_TAIL_TASK_TIMES * Math.max(0, taskTimeMs - LONG_TASK_MS);
  return size * ((weight * (workMs + tailMs)) / HOUR_MS) ** VALUE_POWER;
}
