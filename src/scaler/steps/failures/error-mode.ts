import type { Context } from "../../context.js";
import type { Backoff, Failure } from "../../state/error-mode.js";
import type { TrackedPool } from "../../state/tracked-pool.js";
import type { TrackedWorker } from "../../state/tracked-worker.js";
import { longWaitMs, provingTimeMs } from "../../time.js";

/** A cause quotes the cluster, and is stored. */
const MAX_CAUSE_LENGTH = 1000;
/** In proving times. */
const LONGEST_PROBE_WAIT = 16;

/** `what` completes "worker w1 …". */
export function failureOf({ nowMs }: Context, pool: TrackedPool, { id, node }: TrackedWorker, what: string): Failure {
  return { cause: `worker ${id} ${what}`.slice(0, MAX_CAUSE_LENGTH), definition: pool.definition, node, atMs: nowMs };
}

export function launchedWorkers({ state }: Context, pool: TrackedPool): TrackedWorker[] {
  return state.workers.of(pool.name).filter((worker) => worker.state !== "waiting" && worker.state !== "draining");
}

/** Counts a worker that could not be started, that died without a task, or that died in error mode. */
export function countFailure(context: Context, pool: TrackedPool, failure: Failure): void {
  const { errorMode } = pool;
  if (!errorMode.on) {
    const live = launchedWorkers(context, pool);
    if (!errorMode.count(failure, live.filter(({ proved }) => !proved).length)) return;
    const working = live.filter((other) => other.proved || other.connectedAtMs !== undefined);
    // One broken node must not stop the pool from scaling on the others.
    if (errorMode.isOnOneNode && working.some((other) => other.node !== failure.node && !pool.isOutdated(other))) {
      avoidNode(context, pool, failure.node);
      return;
    }
  }
  beginErrorMode(context, pool, failure, { onTasks: false });
}

/** Turns error mode on, or puts its next probe off. */
export function beginErrorMode(context: Context, pool: TrackedPool, failure: Failure, how: { onTasks: boolean }): void {
  const { state, nowMs, emit } = context;
  if (!pool.errorMode.on) emit({ type: "error-mode-began", pool: pool.name, cause: failure.cause });
  pool.errorMode.trip({ ...failure, atMs: nowMs }, backoffOf(context, pool), how.onTasks);
  pool.crashes.clear();
  // The fault may still be the node's, so the probe goes elsewhere.
  avoidNode(context, pool, failure.node);
  state.dirty = true;
}

/** A launch that has worked is likely to again, so it is probed soon, unless each probe may lose a task. */
function backoffOf({ settings }: Context, pool: TrackedPool): Backoff {
  const provingMs = provingTimeMs(settings);
  return pool.workedRevision === pool.revision && pool.redelivers
    ? { firstMs: settings.intervalMs, longestMs: provingMs }
    : { firstMs: provingMs, longestMs: LONGEST_PROBE_WAIT * provingMs };
}

export function avoidNode({ nowMs, settings }: Context, pool: TrackedPool, node: string): void {
  pool.avoidNode(node, nowMs + longWaitMs(settings));
}

export function endErrorMode({ state, emit }: Context, pool: TrackedPool, cause: string): void {
  if (pool.errorMode.on) {
    emit({ type: "error-mode-ended", pool: pool.name, cause });
    for (const worker of state.workers.of(pool.name)) worker.endProbe();
    state.dirty = true;
  }
  pool.stopAvoidingNodes();
  pool.errorMode.clear();
  pool.crashes.clear();
}

/** Its wait is over, and no probe has been asked for yet. */
export function isDueAProbe({ state, nowMs }: Context, pool: TrackedPool): boolean {
  const { on } = pool.errorMode;
  if (!on || pool.problem !== undefined || pool.rollout.rejected || nowMs < on.nextProbeAtMs) return false;
  return !state.workers.of(pool.name).some((worker) => worker.isProbe && !worker.isLeaving);
}
