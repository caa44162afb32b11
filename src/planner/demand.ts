import type { Pool, Worker } from "../model/snapshot.js";

/** A batch with a due time aims this much ahead of it, since its task time is only an estimate. */
const DUE_MARGIN = 0.9;
/** A stream's rate is only an estimate too. */
const STREAM_MARGIN = 1.2;

/** How many workers a pool may have, whatever room there is. */
export interface Demand {
  /** It takes no part in sharing: its workers stay, and give way only to another pool's first worker. */
  readonly held: boolean;
  /** It may have work to do, so its last worker goes only by a turn. */
  readonly active: boolean;
  /** Workers that it gets before any pool gets more than its own floor. */
  readonly floor: number;
  /** Workers that its tasks could use now. Any beyond these are spare. */
  readonly need: number;
  /** It grows to at most this many. */
  readonly ceiling: number;
  /** Any beyond these are stopped. */
  readonly most: number;
}

/** The workers that a pool's stream alone keeps busy. */
export function streamLoad(pool: Pool): number {
  return (pool.publishRate * pool.taskTimeMs) / 1000 / pool.concurrency;
}

export function taskCount(pool: Pool): number {
  return (pool.ready ?? 0) + (pool.inFlight ?? 0);
}

/** `workers` are the pool's own, draining ones included. */
export function demandOf(pool: Pool, workers: readonly Worker[]): Demand {
  const unknown = pool.ready === null || pool.inFlight === null;
  const active = unknown || taskCount(pool) > 0;
  const hold = (floor: number): Demand => {
    return { held: true, active, floor, need: floor, ceiling: floor, most: Number.POSITIVE_INFINITY };
  };
  if (pool.paused) return hold(0);
  if (pool.excluded !== undefined) {
    // A worker that waits for room is the probe, so it must not call for another.
    const launched = workers.filter(({ state }) => state !== "draining" && state !== "waiting").length;
    return hold(pool.probe ? Math.min(pool.max, launched + 1) : 0);
  }
  if (pool.pinned !== undefined) {
    const size = Math.min(pool.pinned, pool.max);
    return { held: false, active, floor: size, need: size, ceiling: size, most: size };
  }
  if (unknown) return hold(Math.min(pool.fallback, pool.max));

  const bounded = (count: number): number => Math.min(pool.max, Math.max(pool.min, count));
  const workersFor = (tasks: number): number =>
    Math.min(Math.ceil(tasks / pool.concurrency), pool.saturatedAt ?? Number.POSITIVE_INFINITY);
  const most = bounded(workersFor(Math.max(pool.peak, taskCount(pool))));
  const ceiling = bounded(workersFor(taskCount(pool) - tasksOfDraining(pool, workers)));
  const need = bounded(workersFor(taskCount(pool)));
  return { held: false, active, floor: Math.min(ceiling, bounded(workersToBeOnTime(pool))), need, ceiling, most };
}

/** Tasks that draining workers will finish need no new worker. */
function tasksOfDraining(pool: Pool, workers: readonly Worker[]): number {
  let draining = 0;
  let busy = 0;
  for (const { state } of workers) {
    if (state === "draining") draining++;
    else if (state === "busy") busy++;
  }
  return Math.max(0, Math.min(draining * pool.concurrency, (pool.inFlight ?? 0) - busy));
}

function workersToBeOnTime(pool: Pool): number {
  if (pool.dueInMs === undefined) return 0;
  const rounds = Math.floor((pool.dueInMs * DUE_MARGIN - pool.startupMs) / pool.taskTimeMs);
  return Math.ceil(taskCount(pool) / pool.concurrency / Math.max(1, rounds));
}

/** With at least this many workers up, the backlog is gone long before a new one could take a task. */
export function workersThatOutrunStartup(pool: Pool, taskTimeMs: number): number {
  const withinMs = pool.startupMs / 2;
  if (taskTimeMs >= withinMs) return Number.POSITIVE_INFINITY;
  return Math.max(1, streamLoad(pool) * STREAM_MARGIN + workersToClear(pool, taskTimeMs, withinMs));
}

/** The workers that take all the ready tasks within a given time. */
export function workersToClear(pool: Pool, taskTimeMs: number, withinMs: number): number {
  return ((pool.ready ?? 0) * taskTimeMs) / pool.concurrency / Math.max(1, withinMs);
}
