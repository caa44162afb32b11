import { counted, formatDuration } from "../../model/format.js";
import { isRunning, meanTaskMs } from "./attempts.js";
import type { Batch } from "./batch.js";
import type { BatchRecord } from "./model.js";
import type { BatchProgress, BatchWarning, Straggler } from "./status.js";

const MAX_STRAGGLERS = 10;
const MIN_PACE_SAMPLES = 8;

export function progressOf(batch: Batch, nowMs: number): BatchProgress {
  const { record, tasks, state } = batch;
  const { id, pool, done, discarded, speculated, createdAtMs } = record;
  const total = record.total - record.expiredFailures;
  const rivalled = [...batch.held].filter(
    ({ task, attempt }) => task.state === "open" && attempt.standing === "on-time",
  );
  const assigned = tasks.assigned.size + new Set(rivalled.map(({ task }) => task)).size;
  const unfinished = unfinishedOf(batch);
  const blocked = state === "cancelled" ? 0 : unfinished - batch.ready - tasks.assigned.size;
  const timeLeftMs = timeLeftOf(batch, nowMs);
  const meanMs = meanTaskMs(record);
  return {
    id,
    name: record.name ?? null,
    pool,
    state,
    after: batch.earlierStage?.record.id ?? null,
    total,
    blocked,
    open: unfinished - blocked - assigned,
    assigned,
    done,
    failed: tasks.failed.size,
    discarded,
    speculated,
    meanTimeMs: meanMs === undefined ? null : Math.round(meanMs),
    timeLeftMs,
    createdAtMs,
    endedAtMs: record.endedAtMs ?? null,
    finishByMs: record.finishByMs ?? null,
    stragglers: stragglersOf(batch, nowMs),
    warnings: [shortDeadline(record), noMoreThroughput(record), missesFinishBy(batch, timeLeftMs, nowMs)].flat(),
  };
}

function unfinishedOf({ record, tasks }: Batch): number {
  return record.total - record.expiredFailures - record.done - tasks.failed.size;
}

/** A stage ends no sooner than one package after the stage that feeds it, however fast it is itself. */
function timeLeftOf(batch: Batch, nowMs: number): number | null {
  if (batch.state === "done") return 0;
  const { earlierStage, record } = batch;
  const ownMs = ownTimeLeftOf(batch, nowMs);
  const inputMs = batch.state === "running" && earlierStage ? timeLeftOf(earlierStage, nowMs) : null;
  const meanMs = meanTaskMs(record);
  // Until one of its own packages is done, nothing says how much longer than its input it takes.
  if (!inputMs || meanMs === undefined) return ownMs;
  return Math.max(ownMs ?? 0, inputMs + Math.round(meanMs));
}

/** At the present number of workers. */
function ownTimeLeftOf(batch: Batch, nowMs: number): number | null {
  const agesMs = [...batch.held]
    .filter(({ attempt }) => isRunning(attempt))
    .map(({ attempt }) => nowMs - attempt.startedAtMs);
  const meanMs = meanTaskMs(batch.record);
  if (agesMs.length === 0 || meanMs === undefined) return null;
  const spentMs = agesMs.reduce((sum, ageMs) => sum + Math.min(ageMs, meanMs), 0);
  // When all that is left has outrun the mean, nothing is known of its end.
  return Math.round((unfinishedOf(batch) * meanMs - spentMs) / agesMs.length) || null;
}

function stragglersOf({ record, held }: Batch, nowMs: number): Straggler[] {
  const meanMs = meanTaskMs(record);
  if (meanMs === undefined) return [];
  const { minTimeMs, multiplier } = record.rules.speculation;
  const usualMs = Math.max(meanMs, minTimeMs) * multiplier;
  return [...held]
    .filter(
      ({ attempt }) => attempt.standing === "late" || (isRunning(attempt) && nowMs - attempt.startedAtMs > usualMs),
    )
    .slice(0, MAX_STRAGGLERS)
    .map(({ task, attempt: { number, worker, node, startedAtMs } }) => ({
      package: task.number,
      attempt: number,
      worker,
      node,
      runningMs: nowMs - startedAtMs,
    }));
}

function shortDeadline(record: BatchRecord): BatchWarning[] {
  const { rules, missedDeadlines, done, total } = record;
  const usuallyMissed = missedDeadlines >= Math.min(2, total) && missedDeadlines > done;
  if (!usuallyMissed && (meanTaskMs(record) ?? 0) <= rules.deadlineMs) return [];
  const message =
    `the deadline of ${formatDuration(rules.deadlineMs)} is below the usual task time: ` +
    `${counted(missedDeadlines, "package")} missed it. Raise tasks.deadline, or make the packages smaller`;
  return [{ kind: "short-deadline", message }];
}

function noMoreThroughput({ paces }: BatchRecord): BatchWarning[] {
  const levels = Object.values(paces)
    .filter(({ done, totalMs }) => done >= MIN_PACE_SAMPLES && totalMs > 0)
    .map(({ done, totalMs, totalRunning }) => ({ running: totalRunning / done, tasksPerMs: totalRunning / totalMs }));
  const most = levels.at(-1);
  const fewer = most && levels.find((it) => it.running * 1.5 <= most.running && it.tasksPerMs * 1.1 >= most.tasksPerMs);
  if (!most || !fewer) return [];
  const message =
    `more workers bring no more throughput: ${Math.round(most.running)} packages at once finish no faster than ` +
    `${Math.round(fewer.running)}. Look for something that they share, such as a database, a disk or the cores`;
  return [{ kind: "no-more-throughput", message }];
}

function missesFinishBy(batch: Batch, timeLeftMs: number | null, nowMs: number): BatchWarning[] {
  const { finishByMs } = batch.record;
  if (finishByMs === undefined || batch.state !== "running") return [];
  const inputMs = batch.earlierStage && timeLeftOf(batch.earlierStage, nowMs);
  const overMs = nowMs + (timeLeftMs ?? Math.max(inputMs ?? 0, leastTimeLeftMs(batch, nowMs))) - finishByMs;
  if (overMs <= 0) return [];
  const message =
    `at its present pace it misses its finish-by time, ${new Date(finishByMs).toISOString()}, ` +
    `by ${timeLeftMs === null ? "at least" : "about"} ${formatDuration(overMs)}`;
  return [{ kind: "finish-by", message }];
}

/** Before any package is done: each open one takes at least as long as the youngest attempt has run. */
function leastTimeLeftMs({ held, ready }: Batch, nowMs: number): number {
  const youngest = [...held].at(-1);
  return youngest ? (ready * (nowMs - youngest.attempt.startedAtMs)) / held.size : 0;
}
