import type { Gate, WorkerState } from "../../model/snapshot.js";
import type { Context } from "../context.js";
import { canBePlaced } from "../nodes.js";
import type { TrackedPool } from "../state/tracked-pool.js";
import type { TrackedWorker } from "../state/tracked-worker.js";

/** The part of a pool that is replaced at a time, once a worker of the new revision has proved itself. */
const STEP_FRACTION = 0.25;

/** Marks workers of an earlier revision, and gives how many. Behind a closed gate none could be replaced. */
export function rollWorkers(context: Context, outdated: readonly TrackedPool[], gate: Gate): number {
  let marked = 0;
  for (const pool of outdated) if (gate !== "closed" && !isRollHalted(context, pool)) marked += roll(context, pool);
  return marked;
}

/** New workers fail, or none could be started. */
export function isRollHalted({ state }: Context, pool: TrackedPool): boolean {
  const held = pool.problem !== undefined || pool.ready === null || state.isPaused(pool);
  return held || pool.errorMode.isSuspect || !canBePlaced(pool, state.nodes.list);
}

/** One first, then a few at a time, idle ones before busy ones. */
function roll({ state }: Context, pool: TrackedPool): number {
  const workers = state.workers.of(pool.name);
  const current = workers.filter((worker) => worker.revision === pool.revision && !worker.isLeaving);
  const proved = current.some((worker) => worker.proved);
  const count = (among: readonly TrackedWorker[], state: WorkerState): number =>
    among.filter((worker) => worker.state === state).length;
  const step = proved ? Math.ceil((workers.length - count(workers, "waiting")) * STEP_FRACTION) : 1;
  // A worker that waits is most likely waiting for the room of one that drains, so the two are one replacement.
  const launched = proved ? count(current, "starting") : current.length - count(current, "waiting");
  const underWay = launched + Math.max(count(workers, "draining"), count(current, "waiting"));
  const next = workers
    .filter((worker) => pool.isOutdated(worker) && !worker.fixed)
    .sort((a, b) => Number(b.state === "idle") - Number(a.state === "idle"))
    .slice(0, Math.max(0, step - underWay));
  for (const worker of next)
    worker.retireBecause(`${pool.name} is being rolled, and this worker is of an earlier revision`);
  return next.length;
}
