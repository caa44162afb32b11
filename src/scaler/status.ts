import { counted, formatDuration } from "../model/format.js";
import type { Outcome, Plan } from "../model/plan.js";
import type { WorkerState } from "../model/snapshot.js";
import type { PoolStatus } from "./api.js";
import type { Context } from "./context.js";
import type { TrackedPool } from "./state/tracked-pool.js";
import { isRollHalted } from "./steps/rolling.js";
import { provingTimeMs } from "./time.js";

/** A worker that is not seen to be idle is thought to ignore its pill after this many task times. */
const TASK_TIMES_UNTIL_IGNORED = 10;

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
  const { limit, reason, remedy } = inErrorMode(context, pool) ?? ignoredPills(context, pool) ?? outcome;
  return {
    name: pool.name,
    ready: pool.ready,
    inFlight: pool.inFlight,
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
    timeLeftMs: timeLeftMs(pool, outcome.target),
    starvedForMs: pool.starvedForMs(nowMs),
    oldestWaitMs: pool.ready === null ? null : pool.waiting.oldestMs,
    oldestWaitIsEstimate: pool.waiting.isEstimate,
    maxWaitMs: pool.sizing.maxWaitMs,
    team: pool.sizing.team,
    paused: state.isPaused(pool),
    pin: pool.controls.pin,
    errorMode: on && {
      cause: on.cause,
      sinceMs: on.sinceMs - nowMs + wallMs,
      nextProbeAtMs: on.nextProbeAtMs - nowMs + wallMs,
    },
    roll: outdated > 0 ? { outdated, halted: isRollHalted(context, pool) } : undefined,
  };
}

type Verdict = Pick<PoolStatus, "limit" | "reason" | "remedy">;

function inErrorMode({ nowMs }: Context, { errorMode: { on }, problem }: TrackedPool): Verdict | undefined {
  if (!on || problem !== undefined) return undefined;
  const probe =
    on.nextProbeAtMs > nowMs
      ? `The next probe starts in ${formatDuration(on.nextProbeAtMs - nowMs)}`
      : "A probe is due or under way";
  return {
    limit: "error-mode",
    reason: `its workers keep failing; last, ${on.cause}`,
    remedy: `${probe}. Error mode ends when one stays up, when worker.yml changes, or with \`poolwright clear-error\`.`,
  };
}

function ignoredPills({ state, nowMs, settings }: Context, pool: TrackedPool): Verdict | undefined {
  const ignoring = state.workers.of(pool.name).filter(({ pill, kill, activity, busyForMs, drained }) => {
    const waitedMs = pill?.sent && !kill && !drained ? nowMs - pill.atMs - provingTimeMs(settings) : 0;
    if (waitedMs <= 0) return false;
    // A task that began well after the pill is proof.
    if (busyForMs !== undefined) return busyForMs < waitedMs;
    return activity === "idle" || waitedMs > TASK_TIMES_UNTIL_IGNORED * pool.taskTimeMs;
  });
  if (ignoring.length === 0) return undefined;
  return {
    limit: "pill-ignored",
    reason: `${counted(ignoring.length, "worker")} (such as ${ignoring[0]?.id}) did not exit on the pill, and still holds room`,
    remedy: `Make the main process finish its task and exit on ${pool.spec?.pillSignal ?? "its pill"}. It is killed ${formatDuration(settings.maxDurationMs)} after the pill.`,
  };
}

function timeLeftMs(pool: TrackedPool, workers: number): number | null {
  if (pool.ready === null) return null;
  if (pool.tasks === 0) return 0;
  const perMs = (workers * pool.sizing.concurrency) / pool.taskTimeMs - pool.estimates.publishRate / 1000;
  return perMs > 0 ? pool.tasks / perMs : null;
}
