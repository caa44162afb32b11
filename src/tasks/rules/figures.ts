import type { Activity, QueueFigures } from "../../ports/queues.js";
import type { Batch } from "./batch.js";
import type { KnownWorker } from "./known-workers.js";

const sumOf = (batches: readonly Batch[], count: (batch: Batch) => number): number =>
  batches.reduce((sum, batch) => sum + count(batch), 0);

const backlogOf = (batch: Batch): number => batch.ready + batch.runningCount();

/** One queue as the scaler sees it. A task that waits for a rival attempt is both ready and in flight. */
export function queueFigures(batches: readonly Batch[], workers: readonly KnownWorker[], nowMs: number): QueueFigures {
  return {
    kind: "known",
    ready: sumOf(batches, (batch) => batch.ready),
    inFlight: sumOf(batches, (batch) => batch.runningCount()),
    published: sumOf(batches, publishedOf),
    completed: sumOf(batches, ({ record }) => record.done),
    activity: new Map(workers.map((worker) => [worker.id, activityOf(worker, nowMs)])),
    dueInMs: dueInMs(batches, nowMs),
  };
}

/** Tasks that have been ready. Those of a later stage count as published only once their input exists. */
function publishedOf({ ready, tasks, record }: Batch): number {
  return ready + tasks.assigned.size + tasks.failed.size + record.expiredFailures + record.done;
}

function activityOf({ held }: KnownWorker, nowMs: number): Activity {
  if (held.size === 0) return { tasks: 0 };
  const oldestMs = [...held.values()].reduce((oldest, { attempt }) => Math.min(oldest, attempt.startedAtMs), nowMs);
  return { tasks: held.size, busyForMs: nowMs - oldestMs };
}

/** Urgent batches are served first, so the rest of the queue's backlog may take longer in proportion. */
function dueInMs(batches: readonly Batch[], nowMs: number): number | undefined {
  const dues = batches
    .flatMap((batch) => {
      const { dueAtMs } = batch;
      return dueAtMs === undefined || backlogOf(batch) === 0 ? [] : [{ dueAtMs, backlog: backlogOf(batch) }];
    })
    .sort((a, b) => a.dueAtMs - b.dueAtMs);
  if (dues.length === 0) return undefined;
  const backlog = sumOf(batches, backlogOf);
  let ahead = 0;
  const times = dues.map((due) => {
    ahead += due.backlog;
    return (Math.max(1, due.dueAtMs - nowMs) * backlog) / ahead;
  });
  return Math.min(...times);
}
