import type { Context } from "../context.js";
import type { TrackedPool } from "../state/tracked-pool.js";
import type { Ended } from "../state/worker-tracker.js";
import { longWaitMs, provingTimeMs } from "../time.js";
import { endErrorMode, isDueAProbe } from "./failures/error-mode.js";
import { judgeCrashes, recordEnd } from "./failures/judge-crashes.js";
import { judgeRelease } from "./failures/judge-release.js";

/** Step 2: excludes the pools whose launch or new release fails, and lets back those that have recovered. */
export function excludeFailingPools(context: Context, ended: readonly Ended[]): void {
  const { state } = context;
  for (const end of ended) {
    const pool = state.pools.get(end.worker.pool);
    if (pool?.spec) recordEnd(context, pool, end);
  }
  for (const pool of state.pools.values()) {
    proveWorkers(context, pool);
    endErrorModeWithoutProbe(context, pool);
    judgeCrashes(context, pool);
    judgeRelease(context, pool);
    if (pool.avoidedNodes.size > 0 && !pool.errorMode.on) reviewAvoidedNodes(context, pool);
  }
}

function reviewAvoidedNodes({ state, nowMs, warnings }: Context, pool: TrackedPool): void {
  pool.stopAvoidingNodes(nowMs);
  for (const id of pool.avoidedNodes.keys()) {
    const node = state.nodes.nameOf(id);
    warnings.raise(`Pool ${pool.name} keeps off node ${node} for a while: its workers failed or waited there`);
  }
}

/** Marks the workers that have now been up for the proving time. */
function proveWorkers(context: Context, pool: TrackedPool): void {
  const { crashes, errorMode } = pool;
  const provedIfUpAtMs = context.nowMs - provingTimeMs(context.settings);
  for (const worker of context.state.workers.of(pool.name)) {
    if (worker.proved || worker.runningSinceMs === undefined || worker.missedReads > 0) continue;
    const dueUpAtMs = worker.runningSinceMs + pool.startupMs;
    if (Math.min(worker.connectedAtMs ?? dueUpAtMs, dueUpAtMs) > provedIfUpAtMs) continue;
    worker.markProved();
    if (worker.isProbe) endErrorMode(context, pool, "a probe worker stayed up");
    // With the pool at its max there is no room for a probe.
    else if (errorMode.on?.onTasks && !pool.isOutdated(worker)) endErrorMode(context, pool, "a worker stayed up");
    if (worker.askedAtMs === undefined) continue;
    errorMode.creditProvedWorker(worker.askedAtMs);
    // In a roll, or without a count of completions, no success can be put down to this launch. Staying up must do.
    const hidesSuccess = pool.rollout.trial !== undefined || !pool.estimates.counts;
    if (hidesSuccess && crashes.last && worker.askedAtMs >= crashes.last.atMs) crashes.forgive(pool.results.totals);
  }
}

function endErrorModeWithoutProbe(context: Context, pool: TrackedPool): void {
  const { nowMs, settings } = context;
  const { on, lastFailure } = pool.errorMode;
  const failing = pool.openFailure;
  if (failing && pool.problem === undefined && failing.definition !== pool.definition) {
    endErrorMode(context, pool, "its definition changed");
  } else if (on && nowMs - on.nextProbeAtMs > longWaitMs(settings) && lacksRoomForProbe(context, pool)) {
    // A probe starts only in free room, and an excluded pool gets no turn, so on a full cluster it would wait for ever.
    endErrorMode(context, pool, "no room came free for a probe, so the pool competes for room again");
  } else if (lastFailure && nowMs - lastFailure.atMs > pool.startupMs + pool.results.lagMs + longWaitMs(settings)) {
    // A crash may be counted only once the source's totals have caught up with it, so their lag is added.
    pool.errorMode.clear();
  }
}

function lacksRoomForProbe(context: Context, pool: TrackedPool): boolean {
  const { state } = context;
  const isComing = state.workers.of(pool.name).some(({ phase }) => phase === "reserved");
  return !isComing && !state.isPaused(pool) && isDueAProbe(context, pool);
}
