import type { Gate, WorkerState } from "../../model/snapshot.js";
import type { Context } from "../context.js";
import { canBePlaced } from "../nodes.js";
import type { TrackedPool } from "../state/tracked-pool.js";
import type { TrackedWorker } from "../state/tracked-worker.js";

/** The part of a pool that is replaced at a time, once the new release has proved itself. */
const STEP_FRACTION = 0.25;

/** Why a roll replaces no worker now. It is `halted` if the new release is at fault, and otherwise only waits. */
export interface RollHold {
  readonly halted: boolean;
  readonly cause: string;
}

/** Marks workers of an earlier revision, or of a rejected one, and gives how many. */
export function rollWorkers(context: Context, outdated: readonly TrackedPool[], gate: Gate): number {
  let marked = 0;
  for (const pool of context.state.pools.values()) if (pool.rollout.rejected) marked += takeOutRejected(context, pool);
  for (const pool of outdated) if (!rollHold(context, pool)) marked += roll(context, pool, gate);
  return marked;
}

export function rollHold({ state }: Context, pool: TrackedPool): RollHold | undefined {
  const { rollout, openFailure: failure } = pool;
  if (rollout.rejected) return { halted: true, cause: rollout.rejected.cause };
  if (failure) return { halted: true, cause: `the new workers fail; last, ${failure.cause}` };
  if (state.isPaused(pool)) return { halted: false, cause: "the pool is paused" };
  if (pool.problem !== undefined) return { halted: false, cause: `the pool is excluded: ${pool.problem}` };
  if (pool.ready === null) return { halted: false, cause: "the queue's figures are unknown" };
  if (!canBePlaced(pool, state.nodes.list)) return { halted: true, cause: "no node can run the new workers" };
  return undefined;
}

function takeOutRejected({ state }: Context, pool: TrackedPool): number {
  if (state.isPaused(pool) || pool.ready === null) return 0;
  const rejected = state.workers
    .of(pool.name)
    .filter((worker) => worker.revision === pool.rollout.rejected?.revision && !worker.isLeaving && !worker.fixed);
  for (const worker of rejected) worker.retireBecause(`the new release of ${pool.name} fails its tasks`);
  return rejected.length;
}

/** One first, then a few at a time, idle ones before busy ones. */
function roll({ state }: Context, pool: TrackedPool, gate: Gate): number {
  const workers = state.workers.of(pool.name);
  const current = workers.filter((worker) => worker.revision === pool.revision && !worker.isLeaving);
  const { isProved: proved = false, isInDoubt = false } = pool.rollout.trial ?? {};
  const count = (among: readonly TrackedWorker[], state: WorkerState): number =>
    among.filter((worker) => worker.state === state).length;
  const step = proved ? Math.ceil((workers.length - count(workers, "waiting")) * STEP_FRACTION) : 1;
  // A release in doubt must not replace the old workers faster than its failures can show.
  const watched = current.filter((worker) => !proved || (isInDoubt ? !worker.proved : worker.state === "starting"));
  const launched = watched.length - count(watched, "waiting");
  const outdated = workers.filter((worker) => pool.isOutdated(worker) && !worker.fixed);
  // The plan keeps a worker that its pool cannot do without until the replacement is up, so that one stays marked.
  const kept = outdated.filter(({ wasRetired }) => wasRetired);
  // A worker that waits is most likely waiting for the room of one that drains, so the two are one replacement.
  const underWay = launched + Math.max(count(workers, "draining") + kept.length, count(current, "waiting"));
  // Behind a closed gate no replacement could be started.
  const more = gate === "closed" ? 0 : Math.max(0, step - underWay);
  const next = outdated
    .filter(({ wasRetired }) => !wasRetired)
    .sort((a, b) => Number(b.state === "idle") - Number(a.state === "idle"))
    .slice(0, more)
    .concat(kept);
  for (const worker of next)
    worker.retireBecause(`${pool.name} is being rolled, and this worker is of an earlier revision`);
  return next.length;
}
