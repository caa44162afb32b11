import { workersWanted } from "../../planner/policy/demand.js";
import { type Context, currentMs } from "../context.js";
import type { TrackedPool } from "../state/tracked-pool.js";
import type { TrackedWorker } from "../state/tracked-worker.js";
import { demandFiguresOf } from "./plan.js";
import { followsWaitTarget } from "./wait-target.js";

/** A job that the cluster has not placed in this many intervals no longer counts as starting. */
const INTERVALS_TO_BE_PLACED = 3;

/** What the gate and the later steps need to know, gathered in one pass over the workers. It leaves out paused pools. */
export class Review {
  /** Pools with tasks and no running or waiting worker. */
  readonly unserved: TrackedPool[] = [];
  /** Pools that could use more workers than they have. */
  readonly short: TrackedPool[] = [];
  /** Pools that have starved for `force-kill-after`. */
  readonly starved: TrackedPool[] = [];
  /** Pools with workers of an earlier revision. */
  readonly outdated: TrackedPool[] = [];
  /** Workers that the cluster leaves waiting. */
  readonly unplaced: TrackedWorker[] = [];
  followsWaitTarget = false;
  idleWorkers = 0;
  onDrainingNodes = 0;
  /** Workers that wait for their room, in any pool. */
  reserved = 0;
  /** Workers with a start, a pill or a kill that may need to be sent or followed up, in any pool. */
  unfinished = 0;
}

export function review(context: Context): Review {
  const found = new Review();
  for (const pool of context.state.pools.values()) reviewPool(context, pool, found);
  return found;
}

function reviewPool(context: Context, pool: TrackedPool, found: Review): void {
  const { state, nowMs, settings } = context;
  const paused = state.isPaused(pool);
  const { draining } = state.nodes;
  let staying = 0;
  let launched = 0;
  let outdated = false;
  for (const worker of state.workers.of(pool.name)) {
    worker.beginIteration(nowMs, INTERVALS_TO_BE_PLACED * settings.intervalMs);
    const { phase } = worker;
    if (phase === "reserved") found.reserved++;
    if (phase === "asked" || worker.state === "draining") found.unfinished++;
    if (worker.state === "draining" && worker.mayHoldTask) launched++;
    if (worker.state === "draining" || paused) continue;
    staying++;
    if (worker.state !== "waiting") launched++;
    if (worker.state === "idle") found.idleWorkers++;
    if (worker.missedPlacement) found.unplaced.push(worker);
    if (draining.size > 0 && draining.has(worker.node) && !worker.fixed) found.onDrainingNodes++;
    outdated ||= pool.isOutdated(worker);
  }

  const wanted = workersWanted(demandFiguresOf(context, pool), staying);
  const wantsWorker = wanted > 0 && (pool.ready ?? 0) > 0 && pool.excluded === undefined;
  // The reads may be much later than `nowMs`, if the daemon was frozen, and say nothing of the time before them.
  if (wantsWorker && launched === 0) pool.markStarving(currentMs(context));
  else pool.endStarving();
  // Time has passed only if an earlier iteration saw it starve too.
  const starvedForMs = pool.starvedForMs(nowMs);
  if (starvedForMs > 0 && starvedForMs >= settings.forceKillAfterMs) found.starved.push(pool);
  if (wantsWorker && staying === 0) found.unserved.push(pool);
  if (staying < wanted) found.short.push(pool);
  found.followsWaitTarget ||= followsWaitTarget(pool);
  if (outdated) found.outdated.push(pool);
}
