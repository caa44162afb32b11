import { counted, formatDuration } from "../model/format.js";
import type { Limit, Outcome } from "../model/plan.js";
import type { PoolStatus } from "./api.js";
import type { Context } from "./context.js";
import type { TrackedPool } from "./state/tracked-pool.js";
import { growthHold } from "./steps/failures/growth-hold.js";
import { provingTimeMs } from "./time.js";

export type Verdict = Pick<PoolStatus, "limit" | "reason" | "remedy">;

/** A worker that is not seen to be idle is thought to ignore its pill after this many task times. */
const TASK_TIMES_UNTIL_IGNORED = 10;
/** These hold a pool whatever becomes of its tasks. */
const HELD: ReadonlySet<Limit> = new Set(["excluded", "unknown-figures", "paused", "pinned", "no-node-fits"]);

/** What limits a pool. The planner knows nothing of failures, so its reason gives way to one that does. */
export function verdictOn(context: Context, pool: TrackedPool, outcome: Outcome): Verdict {
  return (
    rejectedRelease(pool) ??
    inErrorMode(context, pool) ??
    ignoredPills(context, pool) ??
    failingTasks(pool, outcome) ??
    heldGrowth(context, pool, outcome) ??
    outcome
  );
}

function rejectedRelease({ name, rollout: { rejected }, problem }: TrackedPool): Verdict | undefined {
  if (!rejected || problem !== undefined) return undefined;
  return {
    limit: "roll-halted",
    reason: `its new release gets no workers: ${rejected.cause}`,
    remedy: `Mend or revert the release. \`poolwright clear-error ${name}\` tries it again as it is.`,
  };
}

function inErrorMode({ nowMs }: Context, { errorMode: { on }, problem }: TrackedPool): Verdict | undefined {
  if (!on || problem !== undefined) return undefined;
  const probe =
    on.nextProbeAtMs > nowMs
      ? `The next probe starts in ${formatDuration(on.nextProbeAtMs - nowMs)}`
      : "A probe is due or under way";
  return {
    limit: "error-mode",
    reason: `its workers keep failing; last, ${on.cause}`,
    remedy: `${probe}. Error mode ends when one stays up or finishes a task, when worker.yml changes, or with \`poolwright clear-error\`.`,
  };
}

function failingTasks({ name, results }: TrackedPool, { limit }: Outcome): Verdict | undefined {
  if (!results.areFailing || HELD.has(limit)) return undefined;
  const { failed, ended } = results.recent;
  const lastCause = results.failures?.lastCause;
  return {
    limit: "failing-tasks",
    reason: `${Math.round((100 * failed) / ended)}% of its recent attempts have failed${lastCause ? `; last, ${lastCause}` : ""}`,
    remedy: `Mend its worker or its tasks; more workers would only fail more. \`poolwright failed ${name}\` and \`poolwright logs ${name}\` show more.`,
  };
}

/** The planner was given the hold as the pool's `max`. */
function heldGrowth(context: Context, pool: TrackedPool, { limit, target }: Outcome): Verdict | undefined {
  const hold = limit === "max" && target < pool.sizing.max ? growthHold(context, pool) : undefined;
  if (hold?.cause === "roll") {
    return {
      limit: "roll",
      reason: "its new release has only one worker until that has proved itself",
      remedy: "It grows again once that worker has stayed up, and has failed no more tasks than the old ones.",
    };
  }
  return (
    hold && {
      limit: "crashes",
      reason: `${counted(pool.crashes.open, "worker")} died, and its queue has not shown yet whether any task succeeded`,
      remedy: `Within ${formatDuration(pool.results.lagMs + context.settings.intervalMs)} it grows again or goes into error mode.`,
    }
  );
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
