import type { Outcome, Plan } from "../model/plan.js";
import type { WorkerState } from "../model/snapshot.js";
import type { PoolStatus } from "./api.js";
import type { Context } from "./context.js";
import type { TrackedPool } from "./state/tracked-pool.js";
import { rollHold } from "./steps/rolling.js";
import { verdictOn } from "./verdicts.js";

export function poolStatuses(context: Context, plan: Plan): PoolStatus[] {
  return plan.outcomes.map((outcome) => statusOf(context, context.state.pool(outcome.pool), outcome));
}

function statusOf(context: Context, pool: TrackedPool, outcome: Outcome): PoolStatus {
  const { state, nowMs, wallMs } = context;
  const { on } = pool.errorMode;
  const counts: Record<WorkerState, number> = { waiting: 0, starting: 0, idle: 0, busy: 0, running: 0, draining: 0 };
  let outdated = 0;
  for (const worker of state.workers.of(pool.name)) {
    counts[worker.state]++;
    if (pool.isOutdated(worker)) outdated++;
  }
  const { limit, reason, remedy } = verdictOn(context, pool, outcome);
  return {
    name: pool.name,
    ready: pool.ready,
    inFlight: pool.inFlight === null ? null : pool.inFlight + pool.withheld,
    workers: counts,
    target: outcome.target,
    need: outcome.need,
    limit,
    reason,
    remedy,
    publishRate: pool.estimates.publishRate,
    consumeRate: pool.estimates.consumeRate,
    taskTimeMs: pool.taskTimeMs,
    startupMs: pool.startupMs,
    timeLeftMs: timeLeftMs(pool, outcome),
    starvedForMs: pool.starvedForMs(nowMs),
    oldestWaitMs: pool.ready === null ? null : pool.waiting.oldestMs,
    oldestWaitIsEstimate: pool.waiting.isEstimate,
    maxWaitMs: pool.sizing.maxWaitMs,
    team: pool.team,
    paused: state.isPaused(pool),
    pin: pool.controls.pin,
    errorMode: on && {
      cause: on.cause,
      sinceMs: on.sinceMs - nowMs + wallMs,
      nextProbeAtMs: on.nextProbeAtMs - nowMs + wallMs,
    },
    roll: outdated > 0 || pool.rollout.rejected ? { outdated, halted: false, ...rollHold(context, pool) } : undefined,
    failures: failuresOf(pool),
    failuresAreUnknown: pool.results.figures?.failuresAreUnknown,
    crashes: crashesOf(context, pool),
  };
}

function failuresOf({ results }: TrackedPool): PoolStatus["failures"] {
  const { failures, recent, failedPerSecond } = results;
  if (failures?.held === undefined && failures?.total === undefined) return undefined;
  const share = recent.ended > 0 ? recent.failed / recent.ended : 0;
  return { held: failures.held ?? null, rate: failedPerSecond, share, lastCause: failures.lastCause };
}

function crashesOf({ nowMs }: Context, { crashes, errorMode, results }: TrackedPool): PoolStatus["crashes"] {
  const lately = crashes.lately(nowMs);
  const advice = results.failures?.advice;
  if (errorMode.on?.onTasks) return { count: lately?.count ?? 0, lastCause: errorMode.on.cause, advice };
  return lately && { count: lately.count, lastCause: lately.failure.cause, advice };
}

/** Workers whose room is still draining join in only once they have it and are up. */
function timeLeftMs(pool: TrackedPool, { target, draining }: Outcome): number | null {
  if (pool.ready === null) return null;
  if (pool.tasks === 0) return 0;
  const { consumeRate, publishRate } = pool.estimates;
  // Under a rate limit, even the workers that a pool keeps are idle for part of the time.
  const isPaced = pool.usableWork.cap !== undefined && consumeRate > 0;
  const perMs = (workers: number): number => {
    const unhindered = (workers * pool.sizing.concurrency) / pool.taskTimeMs;
    return (isPaced ? Math.min(unhindered, consumeRate / 1000) : unhindered) - publishRate / 1000;
  };
  const joinInMs = draining ? draining.meanWaitMs + pool.startupMs : 0;
  const untilThenPerMs = perMs(target - (draining?.workers ?? 0));
  const leftThen = pool.tasks - untilThenPerMs * joinInMs;
  if (leftThen <= 0) return pool.tasks / untilThenPerMs;
  return perMs(target) > 0 ? joinInMs + leftThen / perMs(target) : null;
}
