import { formatDuration } from "../model/format.js";
import type { Context } from "./context.js";
import { provingTimeMs } from "./error-mode.js";
import type { Ended } from "./ledger.js";
import type { TrackedPool } from "./tracked-pool.js";
import type { TrackedWorker } from "./tracked-worker.js";

/** A node that failed to run a pool's worker is tried again after this many proving times. */
const AVOID_FACTOR = 10;

/** Step 2: counts failures towards error mode, and ends it where a pool has recovered or was mended. */
export function judgeHealth(context: Context, ended: readonly Ended[]): void {
  const { memory, nowMs } = context;
  for (const { worker, ending } of ended) {
    const pool = memory.pools.get(worker.pool);
    if (!pool?.spec || !isFailure(context, pool, worker, ending)) continue;
    const how = ending === "failed" ? "failed" : "exited without a pill, having finished no task";
    fail(context, pool, worker, `worker ${worker.id} ${how}${worker.detail ? `: ${worker.detail}` : ""}`);
  }
  for (const pool of memory.pools.values()) {
    const { errorMode } = pool;
    for (const [node, untilMs] of pool.avoid) if (untilMs <= nowMs) pool.avoid.delete(node);
    if (!errorMode.isSuspect) continue;
    if (errorMode.on && pool.problem === undefined && errorMode.on.revision !== pool.definition) {
      endErrorMode(context, pool, "its definition changed");
    } else if (newcomers(context, pool).some((worker) => hasStayedUp(context, pool, worker))) {
      endErrorMode(context, pool, "a probe worker stayed up");
    }
  }
}

/** A pilled exit, our own kill and a lost node are not failures; nor is the crash of a worker that had proved itself. */
function isFailure(context: Context, pool: TrackedPool, worker: TrackedWorker, ending: Ended["ending"]): boolean {
  if (worker.pill || worker.kill || worker.revision !== pool.revision) return false;
  if (ending === "failed") return !hasStayedUp(context, pool, worker) || finishedNothing(pool, worker);
  return ending === "exited" && !hasStayedUp(context, pool, worker) && finishedNothing(pool, worker);
}

function finishedNothing({ estimates }: TrackedPool, worker: TrackedWorker): boolean {
  return estimates.counts && estimates.completed === worker.completedBefore;
}

export function hasStayedUp({ nowMs, settings }: Context, pool: TrackedPool, worker: TrackedWorker): boolean {
  if (worker.runningSinceMs === undefined) return false;
  const upAtMs = Math.min(worker.connectedAtMs ?? Number.POSITIVE_INFINITY, worker.runningSinceMs + pool.startupMs);
  return nowMs - upAtMs >= provingTimeMs(settings);
}

/** The workers that began after the pool's last failure. In error mode that is its probe. */
function newcomers({ memory }: Context, pool: TrackedPool): TrackedWorker[] {
  const isNew = (worker: TrackedWorker): boolean =>
    !worker.isLeaving &&
    (worker.phase === "reserved" || (worker.askedAtMs ?? Number.NEGATIVE_INFINITY) >= pool.errorMode.lastFailureAtMs);
  return memory.ledger.of(pool.name).filter(isNew);
}

export function isDueAProbe(context: Context, pool: TrackedPool): boolean {
  const { on } = pool.errorMode;
  if (!on || pool.problem !== undefined || context.nowMs < on.nextProbeAtMs) return false;
  return newcomers(context, pool).every(({ phase }) => phase === "reserved");
}

export function fail(context: Context, pool: TrackedPool, worker: TrackedWorker, cause: string): void {
  const { memory, nowMs, settings, emit } = context;
  if (pool.errorMode.fail(cause, pool.definition, nowMs, settings))
    emit({ type: "error-mode-began", pool: pool.name, cause });
  if (!pool.errorMode.on) return;
  // The fault may be the node's, so the probe goes elsewhere.
  avoidNode(context, pool, worker.node);
  memory.dirty = true;
}

function avoidNode({ nowMs, settings }: Context, pool: TrackedPool, node: string): void {
  pool.avoid.set(node, nowMs + AVOID_FACTOR * provingTimeMs(settings));
}

export function endErrorMode({ memory, emit }: Context, pool: TrackedPool, cause: string): void {
  if (pool.errorMode.on) {
    emit({ type: "error-mode-ended", pool: pool.name, cause });
    pool.avoid.clear();
    memory.dirty = true;
  }
  pool.errorMode.clear();
}

/** Step 5: a job that the cluster leaves waiting is planned afresh, and given up if its node will not take it. */
export function judgeWaiting(context: Context, pool: TrackedPool, worker: TrackedWorker): void {
  const { nowMs, settings, warnings } = context;
  const waitedMs = nowMs - worker.sinceMs;
  worker.missedPlacement = nowMs - (worker.askedAtMs ?? worker.sinceMs) >= 3 * settings.intervalMs;
  if (nowMs - (worker.askedAtMs ?? worker.sinceMs) < 2 * provingTimeMs(settings)) return;
  const detail = worker.detail ? `: ${worker.detail}` : "";
  worker.retire = `its node has not placed it within ${formatDuration(waitedMs)}${detail}`;
  warnings.raise(`placing ${pool.name}`, `Node ${worker.node} does not place workers of ${pool.name}${detail}`);
  avoidNode(context, pool, worker.node);
}
