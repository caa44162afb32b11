import type { Context } from "../context.js";
import type { ScalerSettings } from "../settings.js";
import type { TrackedPool } from "../state/tracked-pool.js";
import type { TrackedWorker } from "../state/tracked-worker.js";
import type { Ended } from "../state/worker-tracker.js";
import { provingTimeMs } from "../time.js";

/** In proving times: how long a failure is held against a node or a pool, and how long a probe waits for room. */
const PROVING_TIMES_IN_LONG_WAIT = 10;
/** A cause quotes the cluster, and is stored. */
const MAX_CAUSE_LENGTH = 1000;

/** Step 2: counts failures towards error mode, and ends it where a pool has recovered or was mended. */
export function excludeFailingPools(context: Context, ended: readonly Ended[]): void {
  const { state } = context;
  for (const { worker, ending } of ended) {
    const pool = state.pools.get(worker.pool);
    if (!pool?.spec || !isFailure(pool, worker, ending)) continue;
    const how = ending === "failed" ? "failed" : "exited without a pill, having finished no task";
    countFailure(context, pool, worker, `worker ${worker.id} ${how}${worker.detail ? `: ${worker.detail}` : ""}`);
  }
  for (const pool of state.pools.values()) {
    proveWorkers(context, pool);
    if (pool.errorMode.isSuspect) endErrorModeWithoutProbe(context, pool);
    if (pool.avoid.size > 0 && !pool.errorMode.on) reviewAvoidedNodes(context, pool);
  }
}

/** A pilled exit, our own kill and a lost node are not failures; nor is the crash of a worker that had proved itself. */
function isFailure(pool: TrackedPool, worker: TrackedWorker, ending: Ended["ending"]): boolean {
  // One that ended while no daemon ran may have worked for days.
  const wasSeenStarting = worker.askedAtMs !== undefined || worker.runningSinceMs !== undefined;
  if (!wasSeenStarting || worker.wasStopped || worker.revision !== pool.revision) return false;
  const finishedNothing = pool.estimates.counts && pool.estimates.completed === worker.completedBefore;
  if (ending === "failed") return !worker.proved || finishedNothing;
  return ending === "exited" && !worker.proved && finishedNothing;
}

export function countFailure(context: Context, pool: TrackedPool, { node }: TrackedWorker, why: string): void {
  const { state, nowMs, settings, emit } = context;
  const { errorMode } = pool;
  const failure = { cause: why.slice(0, MAX_CAUSE_LENGTH), definition: pool.definition, node, atMs: nowMs };
  if (!errorMode.on) {
    const live = state.workers.of(pool.name).filter(({ state }) => state !== "waiting" && state !== "draining");
    if (!errorMode.count(failure, live.filter(({ proved }) => !proved).length)) return;
    const working = live.filter((other) => other.proved || other.connectedAtMs !== undefined);
    // One broken node must not stop the pool from scaling on the others.
    if (errorMode.isOnOneNode && working.some((other) => other.node !== node && !pool.isOutdated(other))) {
      avoidNode(context, pool, node);
      return;
    }
    emit({ type: "error-mode-began", pool: pool.name, cause: failure.cause });
  }
  errorMode.trip(failure, provingTimeMs(settings));
  // The fault may still be the node's, so the probe goes elsewhere.
  avoidNode(context, pool, node);
  state.dirty = true;
}

export function avoidNode({ nowMs, settings }: Context, pool: TrackedPool, node: string): void {
  pool.avoid.set(node, nowMs + longWaitMs(settings));
}

function reviewAvoidedNodes({ state, nowMs, warnings }: Context, { name, avoid }: TrackedPool): void {
  for (const [node, untilMs] of avoid) {
    if (untilMs <= nowMs) avoid.delete(node);
    else
      warnings.raise(
        `Pool ${name} keeps off node ${state.nodes.nameOf(node)} for a while: its workers failed or waited there`,
      );
  }
}

function longWaitMs(settings: ScalerSettings): number {
  return PROVING_TIMES_IN_LONG_WAIT * provingTimeMs(settings);
}

/** Marks the workers that have now been up for the proving time. */
function proveWorkers(context: Context, pool: TrackedPool): void {
  const provedIfUpAtMs = context.nowMs - provingTimeMs(context.settings);
  for (const worker of context.state.workers.of(pool.name)) {
    if (worker.proved || worker.runningSinceMs === undefined || worker.missedReads > 0) continue;
    const dueUpAtMs = worker.runningSinceMs + pool.startupMs;
    if (Math.min(worker.connectedAtMs ?? dueUpAtMs, dueUpAtMs) > provedIfUpAtMs) continue;
    worker.markProved();
    if (worker.isProbe) endErrorMode(context, pool, "a probe worker stayed up");
    else if (worker.askedAtMs !== undefined) pool.errorMode.creditProvedWorker(worker.askedAtMs);
  }
}

/** The ways out of error mode that need no probe. */
function endErrorModeWithoutProbe(context: Context, pool: TrackedPool): void {
  const { nowMs, settings } = context;
  const { on, lastFailure } = pool.errorMode;
  const failing = on ?? lastFailure;
  if (failing && pool.problem === undefined && failing.definition !== pool.definition) {
    endErrorMode(context, pool, "its definition changed");
  } else if (on && nowMs - on.nextProbeAtMs > longWaitMs(settings) && lacksRoomForProbe(context, pool)) {
    // A probe starts only in free room, and an excluded pool gets no turn, so on a full cluster it would wait for ever.
    endErrorMode(context, pool, "no room came free for a probe, so the pool competes for room again");
  } else if (lastFailure && nowMs - lastFailure.atMs > pool.startupMs + longWaitMs(settings)) {
    pool.errorMode.clear();
  }
}

function lacksRoomForProbe(context: Context, pool: TrackedPool): boolean {
  const { state } = context;
  const isComing = state.workers.of(pool.name).some(({ phase }) => phase === "reserved");
  return !isComing && !state.isPaused(pool) && isDueAProbe(context, pool);
}

export function endErrorMode({ state, emit }: Context, pool: TrackedPool, cause: string): void {
  if (pool.errorMode.on) {
    emit({ type: "error-mode-ended", pool: pool.name, cause });
    for (const worker of state.workers.of(pool.name)) worker.endProbe();
    state.dirty = true;
  }
  pool.avoid.clear();
  pool.errorMode.clear();
}

/** Its wait is over, and no probe has been asked for yet. */
export function isDueAProbe({ state, nowMs }: Context, pool: TrackedPool): boolean {
  const { on } = pool.errorMode;
  if (!on || pool.problem !== undefined || nowMs < on.nextProbeAtMs) return false;
  return !state.workers.of(pool.name).some((worker) => worker.isProbe && !worker.isLeaving);
}
