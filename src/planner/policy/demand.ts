import type { Pool, Worker } from "../../model/snapshot.js";
import { DUE_MARGIN, OUTRUN_PART_OF_STARTUP, STREAM_MARGIN } from "../tuning.js";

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
  readonly growLimit: number;
  /** Any beyond these are stopped. */
  readonly keepLimit: number;
}

/** The workers that a pool's stream alone keeps busy. */
export function streamLoad(pool: Pool): number {
  return (pool.publishRate * pool.taskTimeMs) / 1000 / pool.concurrency;
}

export function taskCount(pool: Pick<Pool, "ready" | "inFlight">): number {
  return (pool.ready ?? 0) + (pool.inFlight ?? 0);
}

/** What `workersWanted` reads of a pool. */
export type DemandFigures = Pick<
  Pool,
  | "ready"
  | "inFlight"
  | "concurrency"
  | "min"
  | "max"
  | "fallback"
  | "paused"
  | "pinned"
  | "excluded"
  | "probe"
  | "saturatedAt"
>;

/** The workers that a pool could use now, given how many of its own are launched and not draining. */
export function workersWanted(pool: DemandFigures, launched: number): number {
  if (pool.paused) return 0;
  if (pool.excluded !== undefined) return pool.probe ? Math.min(pool.max, launched + 1) : 0;
  if (pool.pinned !== undefined) return Math.min(pool.pinned, pool.max);
  return isUnknown(pool) ? Math.min(pool.fallback, pool.max) : workersFor(pool, taskCount(pool));
}

/** `workers` are the pool's own, draining ones included. */
export function demandOf(pool: Pool, workers: readonly Worker[]): Demand {
  const active = isUnknown(pool) || taskCount(pool) > 0;
  // A worker that waits for room may be a probe, so it must not call for another.
  const need = workersWanted(pool, workers.filter(({ state }) => state !== "draining" && state !== "waiting").length);
  const held = pool.paused === true || pool.excluded !== undefined || (pool.pinned === undefined && isUnknown(pool));
  if (held) return { held, active, floor: need, need, growLimit: need, keepLimit: Number.POSITIVE_INFINITY };
  if (pool.pinned !== undefined) return { held, active, floor: need, need, growLimit: need, keepLimit: need };

  const keepLimit = workersFor(pool, Math.max(pool.peak, taskCount(pool)));
  const growLimit = workersFor(pool, taskCount(pool) - tasksOfDraining(pool, workers));
  const floor = Math.min(growLimit, Math.max(pool.min, workersToBeOnTime(pool)));
  return { held, active, floor, need, growLimit, keepLimit };
}

function isUnknown({ ready, inFlight }: DemandFigures): boolean {
  return ready === null || inFlight === null;
}

function workersFor({ concurrency, saturatedAt, min, max }: DemandFigures, tasks: number): number {
  const useful = Math.min(Math.ceil(tasks / concurrency), saturatedAt ?? Number.POSITIVE_INFINITY);
  return Math.min(max, Math.max(min, useful));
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
  const withinMs = pool.startupMs * OUTRUN_PART_OF_STARTUP;
  if (taskTimeMs >= withinMs) return Number.POSITIVE_INFINITY;
  return Math.max(1, streamLoad(pool) * STREAM_MARGIN + workersToClear(pool, taskTimeMs, withinMs));
}

/** The workers that take all the ready tasks within a given time. */
export function workersToClear(pool: Pool, taskTimeMs: number, withinMs: number): number {
  return ((pool.ready ?? 0) * taskTimeMs) / pool.concurrency / Math.max(1, withinMs);
}
