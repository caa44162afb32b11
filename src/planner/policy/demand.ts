import type { Pool, Worker } from "../../model/snapshot.js";
import { DUE_MARGIN, OUTRUN_PART_OF_STARTUP, STREAM_MARGIN } from "../tuning.js";
import { type Size, sizeForWaitTarget } from "./wait-target.js";

const NONE: Size = { get: 0, keep: 0 };

/** How many workers a pool may have, whatever room there is. */
export interface Demand {
  /** It takes no part in sharing: its workers stay, and give way only to another pool's first worker. */
  readonly held: boolean;
  /** It may have work to do, so its last worker goes only by a turn. */
  readonly active: boolean;
  /** Workers that it is owed by its `min`, a pin, a fallback or a probe. */
  readonly minimum: number;
  /** Its part of its team's guaranteed share. */
  readonly teamShare: number;
  /** Workers that its wait target, `spare` or due time asks for, and keeps. */
  readonly onTime: Size;
  /** The largest of these three: it gets them before any pool gets a worker by the goal. */
  readonly floor: number;
  /** Workers that its tasks could use now, warm ones included. Any beyond these are spare. */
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

/** Tasks keep coming. A stream of short ones often reads empty, which says nothing of the next second. */
export function hasStream({ publishRate, peak }: Pool): boolean {
  return publishRate > 0 && peak > 0;
}

/** What `workersWanted` reads of a pool. */
export type DemandFigures = Pick<
  Pool,
  | "ready"
  | "inFlight"
  | "concurrency"
  | "min"
  | "spare"
  | "max"
  | "fallback"
  | "paused"
  | "pinned"
  | "excluded"
  | "probe"
  | "cap"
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
  const active = isUnknown(pool) || taskCount(pool) > 0 || hasStream(pool);
  // A worker that waits for room may be a probe, so it must not call for another.
  const need = workersWanted(pool, workers.filter(({ state }) => state !== "draining" && state !== "waiting").length);
  const held = pool.paused === true || pool.excluded !== undefined || (pool.pinned === undefined && isUnknown(pool));
  if (held || pool.pinned !== undefined) {
    const keepLimit = held ? Number.POSITIVE_INFINITY : need;
    return { held, active, minimum: need, teamShare: 0, onTime: NONE, floor: need, need, growLimit: need, keepLimit };
  }

  const keepLimit = workersFor(pool, Math.max(pool.peak, taskCount(pool)));
  const forStream = workersFor(pool, hasStream(pool) ? 1 : 0);
  const growLimit = Math.max(forStream, workersFor(pool, taskCount(pool) - tasksOfDraining(pool, workers)));
  const warm = sizeToStartInTime(pool, workers);
  const due = Math.min(growLimit, workersToBeOnTime(pool));
  const onTime = {
    get: Math.max(due, withinLimits(pool, warm.get)),
    keep: Math.max(due, withinLimits(pool, warm.keep)),
  };
  const minimum = Math.min(growLimit, pool.min);
  return {
    held,
    active,
    minimum,
    teamShare: 0,
    onTime,
    floor: Math.max(minimum, onTime.get),
    need: Math.max(need, forStream, onTime.keep),
    growLimit: Math.max(growLimit, onTime.get),
    keepLimit: Math.max(keepLimit, onTime.keep),
  };
}

/** What the pool's wait target and `spare` ask for, before any limit. */
export function sizeToStartInTime(pool: Pool, workers: readonly Worker[]): Size {
  const { maxWaitMs, spare = 0 } = pool;
  if (maxWaitMs !== undefined) {
    const up = workers.filter(({ state }) => state === "idle" || state === "busy" || state === "running").length;
    const { get, keep } = sizeForWaitTarget(pool, maxWaitMs, up);
    return { get: get + spare, keep: keep + spare };
  }
  if (spare === 0) return NONE;
  // Under a backlog every worker is busy, so spare ones on top of those would claim the whole cluster in time.
  const busy = pool.ready === 0 ? (pool.inFlight ?? 0) / pool.concurrency : 0;
  const get = Math.ceil(Math.max(busy, streamLoad(pool))) + spare;
  return { get, keep: get + Math.round(Math.sqrt(streamLoad(pool))) };
}

function isUnknown({ ready, inFlight }: DemandFigures): boolean {
  return ready === null || inFlight === null;
}

function workersFor(pool: DemandFigures, tasks: number): number {
  const { concurrency, spare = 0, min, max } = pool;
  return Math.min(max, Math.max(min, withinLimits(pool, Math.ceil(tasks / concurrency) + spare)));
}

/** No more workers than it may have, or than get more done. */
function withinLimits({ saturatedAt, cap, max }: DemandFigures, workers: number): number {
  return Math.min(workers, max, cap?.workers ?? max, saturatedAt ?? max);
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
