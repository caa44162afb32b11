import type { Activity, Failures, QueueFigures } from "../../ports/queues.js";
import type { Batch } from "./batch.js";
import type { KnownWorker } from "./known-workers.js";

const sumOf = (batches: readonly Batch[], count: (batch: Batch) => number): number =>
  batches.reduce((sum, batch) => sum + count(batch), 0);

const backlogOf = (batch: Batch): number => batch.ready + batch.runningCount();

/** One queue as the scaler sees it. A task that waits for a rival attempt is both ready and in flight. */
export function queueFigures(
  queue: string,
  batches: readonly Batch[],
  workers: readonly KnownWorker[],
  nowMs: number,
): QueueFigures {
  return {
    kind: "known",
    ready: sumOf(batches, (batch) => batch.ready),
    inFlight: sumOf(batches, (batch) => batch.runningCount()),
    published: sumOf(batches, publishedOf),
    completed: sumOf(batches, ({ record }) => record.done),
    activity: new Map(workers.map((worker) => [worker.id, activityOf(worker, queue, nowMs)])),
    dueInMs: dueInMs(batches, nowMs),
    failures: failuresOf(batches),
  };
}

/** Tasks that have been ready. Those of a later stage count as published only once their input exists. */
function publishedOf({ ready, tasks, record }: Batch): number {
  return ready + tasks.assigned.size + tasks.failed.size + record.expiredFailures + record.done;
}

function activityOf({ held, totals }: KnownWorker, queue: string, nowMs: number): Activity {
  const { completed = 0, failed = 0 } = totals.get(queue) ?? {};
  const starts = [...held.values()].flatMap(({ batch, attempt }) =>
    batch.record.queue === queue ? [attempt.startedAtMs] : [],
  );
  if (starts.length === 0) return { tasks: 0, completed, failed };
  return { tasks: starts.length, busyForMs: nowMs - Math.min(nowMs, ...starts), completed, failed };
}

/** Tasks of a cancelled batch cannot be retried, so nobody needs to hear of them. */
export function mayBeRetried({ record }: Batch): boolean {
  return record.phase === "accepted";
}

function failuresOf(batches: readonly Batch[]): Failures {
  const failures = batches.flatMap(({ record }) => record.lastFailure ?? []);
  const limits = batches.flatMap(({ state, record }) => (state === "running" ? [record.rules.maxAttempts] : []));
  return {
    held: sumOf(batches.filter(mayBeRetried), ({ tasks }) => tasks.failed.size),
    total: sumOf(batches, ({ record }) => record.failedAttempts ?? 0),
    lastCause: failures.sort((a, b) => a.atMs - b.atMs).at(-1)?.cause,
    exact: true,
    maxAttempts: limits.length > 0 ? Math.min(...limits) : undefined,
  };
}

export const hasUntouchedReady = (batch: Batch): boolean => batch.ready > batch.tasks.open.size;

/** A reopened task has waited since it reopened. Unset where the arrival of a ready task is not known. */
export function oldestReadyMsOf(
  batches: readonly Batch[],
  nowMs: number,
  arrivalsMs?: ReadonlyMap<Batch, number>,
): number | undefined {
  let sinceMs = nowMs;
  for (const batch of batches.filter(({ ready }) => ready > 0)) {
    const [firstOpen] = batch.tasks.open.values();
    sinceMs = Math.min(sinceMs, firstOpen?.sinceMs ?? nowMs);
    if (!hasUntouchedReady(batch)) continue;
    const { source, createdAtMs } = batch.record;
    const arrivalMs = source.kind === "stored" || source.kind === "range" ? createdAtMs : arrivalsMs?.get(batch);
    if (arrivalMs === undefined) return undefined;
    sinceMs = Math.min(sinceMs, Math.max(arrivalMs, createdAtMs));
  }
  return nowMs - sinceMs;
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
