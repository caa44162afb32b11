import type { Context } from "../../context.js";
import type { Failure } from "../../state/error-mode.js";
import type { TrackedPool } from "../../state/tracked-pool.js";
import type { TrackedWorker } from "../../state/tracked-worker.js";
import type { Ended } from "../../state/worker-tracker.js";
import { beginErrorMode, countFailure, endErrorMode, failureOf, launchedWorkers } from "./error-mode.js";

// Rule 11. A worker that dies without a task points at the launch. One that dies on a task points at the task,
// until so many have died with no success in between that the tasks cannot all be bad.

/** This many bad tasks may come in a row, and each may end a worker as often as its source hands it out. */
const BAD_TASKS_IN_A_ROW = 3;
/** For a source that does not say, or never gives a task up. */
const USUAL_ATTEMPTS = 3;
/** Whatever a source allows, a launch does not crash for longer than this lets it. */
const MOST_ATTEMPTS = 25;
/** A launch is stopped once it has used up this part of all the attempts that the queue's tasks have. */
const PART_OF_QUEUE_AT_RISK = 1 / 3;

/** Enters a worker's end. A pilled exit, our own kill, a preemption and a lost node are no crash. */
export function recordEnd(context: Context, pool: TrackedPool, { worker, ending }: Ended): void {
  const { crashes, results, estimates } = pool;
  const finishedNothing = estimates.counts && estimates.completed === worker.completedBefore;
  // One that ended while no daemon ran may have worked for days.
  const wasSeen = worker.askedAtMs !== undefined || worker.runningSinceMs !== undefined;
  const hasCrashed = ending === "failed" || (ending === "exited" && !worker.proved && finishedNothing);
  if (!wasSeen || worker.wasStopped || !hasCrashed) return;

  const how = ending === "failed" ? "failed" : "exited without a pill, having finished no task";
  const failure = failureOf(context, pool, worker, `${how}${worker.detail ? `: ${worker.detail}` : ""}`);
  const heldTask = heldATask(pool, worker);
  crashes.note(failure);
  const isOld = worker.revision !== pool.revision;
  // What ends the old workers too is not the fault of the new release.
  if (isOld && heldTask !== false) crashes.forgive(results.totals);
  if (isOld || (worker.proved && !finishedNothing)) {
    if (heldTask) crashes.addOnTask(failure, true);
    return;
  }
  if (pool.errorMode.on || heldTask === false) countFailure(context, pool, failure);
  if (heldTask) crashes.addOnTask(failure, false);
  else if (heldTask === undefined) crashes.addUnexplained(failure, worker.totalsBefore);
}

/** Unset where only the source's totals can tell: a worker may start, take a task and die between two readings. */
function heldATask(pool: TrackedPool, worker: TrackedWorker): boolean | undefined {
  const { figures, isExact } = pool.results;
  if (worker.activity === "busy" || figures?.activity?.get(worker.id)?.tasks) return true;
  if (!figures || isExact) return false;
  return worker.connectedAtMs !== undefined && worker.activity === "running" && !pool.hasOtherConsumers
    ? true
    : undefined;
}

/** Weighs a pool's crashes against what its tasks have done since. */
export function judgeCrashes(context: Context, pool: TrackedPool): void {
  const { crashes, results, errorMode } = pool;
  if (crashes.unexplained.length > 0) explainCrashes(context, pool);
  if (hasSucceeded(context, pool)) creditSuccess(context, pool);
  else if (crashes.open === 0 && context.nowMs - crashes.lastAtMs > results.lagMs) crashes.forgive(results.totals);
  if (pool.ready === 0 && pool.inFlight === 0) crashes.noteEmptyQueue(results.totals);

  if (errorMode.on && crashes.inARow > 0) probePastBadTask(context, pool);

  const failure = crashes.last ?? crashes.unexplained.at(-1)?.failure;
  if (!failure || errorMode.on || !areTooMany(context, pool)) {
    crashes.markTolerable();
    return;
  }
  const tooManyForMs = crashes.markTooMany(context.nowMs);
  if (crashes.last && tooManyForMs >= results.lagMs) beginOnTasks(context, pool, failure);
}

function explainCrashes(context: Context, pool: TrackedPool): void {
  const { crashes, results } = pool;
  const { before = results.totals } = crashes.unexplained[0] ?? {};
  const failed = results.totals.failed - before.failed;
  const taken = hasOnlyYoungWorkers(context, pool) ? results.totals.taken - before.taken : 0;
  // The latest crashes may not show in the totals yet.
  if (Math.max(failed, taken) >= crashes.unexplained.length / 4 || hasOnlySuspectsLeft(pool)) crashes.explain();
  const dueAtMs = context.nowMs - results.lagMs - context.settings.intervalMs;
  const due = crashes.takeUnexplained(dueAtMs);
  // In error mode they have been counted already.
  for (const failure of due) if (!pool.errorMode.on) countFailure(context, pool, failure);
}

/** A broker hands each probe the task that ended the last one, so probes follow at once until it has given that up. */
function probePastBadTask({ state, nowMs }: Context, pool: TrackedPool): void {
  const { crashes, results, errorMode, sizing, tasks } = pool;
  const attempts = crashesPerBadTask(pool);
  // A worker that prefetches much of the queue uses up the deliveries of all of it.
  const risksQueue = results.latest.failed > Math.max(2 * sizing.concurrency, tasks * PART_OF_QUEUE_AT_RISK);
  if (!results.isExact && attempts > USUAL_ATTEMPTS + 1 && !risksQueue) errorMode.repeatProbe(attempts, nowMs);
  crashes.endRow();
  state.dirty = true;
}

/** Whatever happens to the pool's tasks is then the doing of workers that have only just been started. */
function hasOnlyYoungWorkers({ state }: Context, pool: TrackedPool): boolean {
  const isEstablished = ({ proved, revision }: TrackedWorker): boolean => proved || revision !== pool.revision;
  return !pool.hasOtherConsumers && !state.workers.of(pool.name).some(isEstablished);
}

/** A task has succeeded, and no worker of another launch can have run it. */
function hasSucceeded({ state }: Context, pool: TrackedPool): boolean {
  const { crashes, results, sizing } = pool;
  const successes = results.successesSince(crashes.totalsBefore);
  if (successes <= 0) return false;
  const workers = state.workers.of(pool.name);
  if (workers.some(({ revision, phase }) => revision !== pool.revision && phase === "running")) {
    crashes.disregardSuccesses(results.totals);
    return false;
  }
  // Where completions are inferred or come early, a task that goes with its worker looks completed.
  if (!pool.redelivers || pool.hidesRunningTasks) {
    // It may even count twice, as it is taken and as the worker goes, and before its crash is seen.
    return successes > 2 * sizing.concurrency * (crashes.sinceSuccess + workers.length);
  }
  return results.figures?.completed !== undefined || successes > sizing.concurrency * crashes.sinceSuccess;
}

function creditSuccess(context: Context, pool: TrackedPool): void {
  const { errorMode } = pool;
  pool.crashes.forgive(pool.results.totals);
  if (pool.workedRevision !== pool.revision && !pool.hasOtherConsumers) {
    pool.markRevisionWorked();
    context.state.dirty = true;
  }
  // A launch may fail to start new workers while its old ones go on working.
  if (errorMode.on && (errorMode.on.onTasks || hasOnlyYoungWorkers(context, pool))) {
    endErrorMode(context, pool, "a task succeeded");
  }
}

function areTooMany(context: Context, pool: TrackedPool): boolean {
  const { crashes, results, tasks } = pool;
  const { open, suspects, totalsBefore } = crashes;
  if (open <= BAD_TASKS_IN_A_ROW) return false;
  const attempts = crashesPerBadTask(pool);
  if (hasOnlySuspectsLeft(pool)) return open > (2 * suspects + BAD_TASKS_IN_A_ROW) * attempts;

  const current = launchedWorkers(context, pool).filter(({ revision }) => revision === pool.revision);
  if (open <= current.length / 2) return false;
  const failed = Math.max(open, results.totals.failed - totalsBefore.failed);
  // A broker charges a crash to every task that the worker held, so a bad one can take its neighbours with it.
  const mostBadTasks = BAD_TASKS_IN_A_ROW * (results.isExact ? 1 : pool.sizing.concurrency);
  const endangersQueue = tasks > mostBadTasks && failed >= tasks * attempts * PART_OF_QUEUE_AT_RISK;
  const givenUp = results.totals.givenUp - totalsBefore.givenUp;
  return open > BAD_TASKS_IN_A_ROW * attempts || givenUp > mostBadTasks || endangersQueue;
}

/** Suspects are retried behind fresh tasks, so the end of a backlog is nothing but crashes. */
function hasOnlySuspectsLeft({ crashes: { suspects }, tasks }: TrackedPool): boolean {
  return suspects > 0 && tasks <= 2 * suspects;
}

function crashesPerBadTask({ redelivers, results, sizing }: TrackedPool): number {
  if (!redelivers) return 1;
  // A crash with several tasks in hand may be held against none of them.
  return Math.min(results.failures?.maxAttempts ?? USUAL_ATTEMPTS, MOST_ATTEMPTS) + Number(sizing.concurrency > 1);
}

function beginOnTasks(context: Context, pool: TrackedPool, failure: Failure): void {
  const cause = `${failure.cause} (${pool.crashes.open} workers in a row died on tasks, and none succeeded)`;
  beginErrorMode(context, pool, { ...failure, cause }, { onTasks: true });
}
