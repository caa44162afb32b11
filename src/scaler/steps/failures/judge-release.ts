import type { Context } from "../../context.js";
import { type Attempts, addAttempts, NO_ATTEMPTS } from "../../estimates/task-results.js";
import type { Rejection } from "../../state/rollout.js";
import type { TrackedPool } from "../../state/tracked-pool.js";
import type { TrackedWorker } from "../../state/tracked-worker.js";
import type { Trial } from "../../state/trial.js";
import { provingTimeMs } from "../../time.js";

/** A first worker is watched for this many task times, since a task may fail only at its end, but not for ever. */
const TASK_TIMES_ON_TRIAL = 2;
const MOST_PROVING_TIMES_ON_TRIAL = 5;
/** In proving times: the least that a release is judged for. */
const PROVING_TIMES_WATCHED = 2;
/** With no old worker left to do the work, this many successes prove a release. */
const SUCCESSES_THAT_PROVE = 5;
/** This many attempts by the old workers alone settle whether a rejection was right. */
const ATTEMPTS_TO_RECHECK = 20;

/** Part of step 2: compares a pool's new release with the old one, and proves or rejects it. */
export function judgeRelease(context: Context, pool: TrackedPool): void {
  const { rollout, revision } = pool;
  if (pool.problem !== undefined) return;
  if (rollout.rejected?.revision === revision) {
    followRejection(context, pool, rollout.rejected);
    return;
  }
  const hasOld = context.state.workers.of(pool.name).some((worker) => pool.isOutdated(worker));
  if (rollout.trial ? rollout.trial.revision !== revision : hasOld || rollout.rejected) {
    if (rollout.rejected) context.state.dirty = true;
    else expectRecentFailures(pool);
    rollout.beginTrial(revision);
  }
  if (rollout.trial) followTrial(context, pool, rollout.trial, hasOld);
  else rollout.learn(pool.results.latestWithoutCrashes);
}

/** Crashes count before the release only where they will count in its trial. */
function expectRecentFailures({ rollout, results }: TrackedPool): void {
  rollout.expectAtLeast(results.isExact ? results.recent : results.recentWithoutCrashes);
  rollout.expectAtLeast(results.latestWithoutCrashes);
}

function followTrial(context: Context, pool: TrackedPool, trial: Readonly<Trial>, hasOld: boolean): void {
  const { state, nowMs, settings } = context;
  const { rollout, results } = pool;
  const running = state.workers.of(pool.name).filter(({ phase }) => phase === "running");
  const fresh = running.filter(({ revision }) => revision === pool.revision);
  if (results.hasCrashedSince(nowMs - settings.intervalMs)) trial.noteCrash();
  if (fresh.length > 0) {
    const own = attemptsOf(pool, fresh);
    const attempts = own ? results.latest : results.latestWithoutCrashes;
    trial.add({ attempts, own, newWorkers: fresh.length, allWorkers: running.length }, nowMs);
  }
  if (rollout.verdict === "failing") {
    rollout.reject(trial, results.failures?.lastCause);
    state.dirty = true;
    judgeRelease(context, pool);
    return;
  }
  const isProof = (worker: TrackedWorker): boolean => hasProvedRelease(context, pool, worker);
  if (hasOld && !trial.isProved && fresh.some(isProof)) rollout.widenTrial(trial);
  if (!hasOld && (fresh.some(isProof) || hasWorked(pool))) trial.markProved();
  const watchedMs = nowMs - (trial.sinceMs ?? Number.NEGATIVE_INFINITY);
  if (trial.isProved && !hasOld && watchedMs >= PROVING_TIMES_WATCHED * provingTimeMs(settings)) rollout.endTrial();
}

/** Nothing, unless the source counts each worker's attempts. One that it does not list yet has made none. */
function attemptsOf({ results }: TrackedPool, workers: readonly TrackedWorker[]): Attempts | undefined {
  const activity = results.figures?.activity;
  if (!activity || ![...activity.values()].some(({ failed }) => failed !== undefined)) return undefined;
  let total = NO_ATTEMPTS;
  for (const { id } of workers) {
    const { completed = 0, failed = 0 } = activity.get(id) ?? {};
    total = addAttempts(total, { failed, ended: completed + failed });
  }
  return total;
}

function hasProvedRelease({ nowMs, settings }: Context, pool: TrackedPool, worker: TrackedWorker): boolean {
  if (!worker.proved || worker.isLeaving) return false;
  const upForMs = nowMs - (worker.connectedAtMs ?? worker.runningSinceMs ?? nowMs);
  if (upForMs >= MOST_PROVING_TIMES_ON_TRIAL * provingTimeMs(settings)) return true;
  if (pool.rollout.verdict !== "sound") return false;
  if (!pool.results.failures || pool.tasks === 0) return true;
  // Under a cap, the old workers may take every task.
  const isUntried = pool.results.isExact && !pool.rollout.trial?.own?.ended;
  // Failures just after the old worker's stop are put down to that stop, and later ones take as long again to show.
  const blindMs = 2 * (pool.results.lagMs + settings.intervalMs);
  return !isUntried && upForMs >= Math.max(blindMs, TASK_TIMES_ON_TRIAL * pool.taskTimeMs);
}

/** Where bad tasks end workers often, none stays up for the proving time. */
function hasWorked({ rollout, workedRevision, revision }: TrackedPool): boolean {
  const { ended, failed } = rollout.trial?.own ?? rollout.trial?.attempts ?? NO_ATTEMPTS;
  return workedRevision === revision && rollout.verdict === "sound" && ended - failed >= SUCCESSES_THAT_PROVE;
}

function followRejection(context: Context, pool: TrackedPool, rejected: Rejection): void {
  const { state, warnings } = context;
  const { rollout } = pool;
  const finding = rejected.poolShare === undefined ? undefined : recheck(context, pool);
  if (finding) state.dirty = true;
  if (finding === "try-again") {
    rollout.beginTrial(pool.revision);
    return;
  }
  if (finding === "confirmed") rollout.confirmRejection();
  warnings.raise(`The roll of ${pool.name} is halted, and its new workers are taken out: ${rejected.cause}`);
}

/** The whole pool's figures do not say who failed. Watching the old workers alone does, and so does a trial without them. */
function recheck({ state, nowMs, settings }: Context, pool: TrackedPool): "confirmed" | "try-again" | undefined {
  const { rollout, results } = pool;
  const workers = state.workers.of(pool.name);
  if (workers.some(({ revision }) => revision === pool.revision)) return undefined;
  if (workers.length === 0) return pool.tasks > 0 ? "try-again" : undefined;
  const recheck = rollout.followRecheck(results.latestWithoutCrashes, nowMs, results.lagMs + settings.intervalMs);
  if (nowMs - recheck.sinceMs < provingTimeMs(settings)) return undefined;
  if (!rollout.failsWithoutThem) return recheck.attempts.ended >= ATTEMPTS_TO_RECHECK ? "confirmed" : undefined;
  rollout.acceptRecheckAsUsual();
  return "try-again";
}
