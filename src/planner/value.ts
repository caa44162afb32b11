import type { Goal, Pool } from "../model/snapshot.js";
import { streamLoad, taskCount } from "./demand.js";
import { T } from "./tuning.js";

const HOUR_MS = 3_600_000;

/** How long `workers` take to work off the pool's tasks and those that arrive meanwhile. */
export function workOffMs(pool: Pool, workers: number): number {
  const workMs = (taskCount(pool) * pool.taskTimeMs) / pool.concurrency;
  const load = streamLoad(pool);
  const whileStreamingMs = workers > load ? workMs / (workers - load) : Number.POSITIVE_INFINITY;
  return Math.min(whileStreamingMs, (workMs + load * T.horizon * 1000) / workers);
}

/** What the `k`-th worker of a pool is worth. It falls with `k`. `size` is a worker's share of the cluster. */
export function workerValue(goal: Goal, pool: Pool, size: number, k: number, stuck: number): number {
  const midpoint = Math.max(k - 0.5 - stuck, (T.stuckMin * (k - 0.5)) / (stuck + 0.5));
  if (goal === "shortest-wait") {
    const tasksEach = workOffMs(pool, midpoint) / pool.taskTimeMs;
    return ((pool.weight * pool.concurrency) / pool.taskTimeMs) * tasksEach ** T.q;
  }
  const completionMs =
    workOffMs(pool, midpoint) + T.tail * pool.taskTimeMs + T.tail2 * Math.max(0, pool.taskTimeMs - 60000);
  return size * ((pool.weight * completionMs) / HOUR_MS) ** T.power;
}
