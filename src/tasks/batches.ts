import { InputError } from "../model/problems.js";
import { serveWaiting } from "./dispatch.js";
import { isUnderWay } from "./effects.js";
import { NotFoundError } from "./errors.js";
import { readResults } from "./payloads.js";
import { type Batch, parseAttemptId } from "./rules/batch.js";
import { progressOf } from "./rules/progress.js";
import type { BatchProgress, BatchStatus } from "./rules/status.js";
import type { Term } from "./term.js";

const MOST_FAILURES = 100;
const MOST_EFFECTS = 1000;

/** By id, else the newest of that name, else the published tasks of that pool. */
export function findBatch(term: Term, name: string): Batch {
  const batch =
    term.ledger.batch(name) ??
    term.ledger.batches().findLast(({ record }) => record.name === name) ??
    term.ledger.batches().findLast(({ record }) => record.source.kind === "published" && record.pool === name);
  if (!batch) throw new NotFoundError(`there is no batch ${JSON.stringify(name)}; it may have expired`);
  return batch;
}

/** Newest first. */
export function listBatches(term: Term): BatchProgress[] {
  const batches = term.ledger.batches().filter(({ record }) => record.source.kind !== "published");
  return batches.map((batch) => progressOf(batch, term.nowMs())).reverse();
}

export async function batchStatus(term: Term, batch: Batch): Promise<BatchStatus> {
  const progress = progressOf(batch, term.nowMs());
  const failed = [...batch.tasks.failed.keys()].sort((a, b) => a - b).slice(0, MOST_FAILURES);
  await term.durable();
  const errors = await term.store.blobs("errors", progress.id, failed);
  const effects = await term.store.unfinishedEffects(progress.id, MOST_EFFECTS);
  return {
    ...progress,
    failures: errors.map(({ number, bytes }) => ({ package: number, error: bytes.toString() })),
    unfinishedEffects: effects
      .filter((effect) => !isUnderWay(batch, effect))
      .map(({ key, attemptId, atMs }) => ({ key, package: parseAttemptId(attemptId)?.number ?? 0, claimedAtMs: atMs })),
  };
}

export type TaskOutcome =
  | { readonly state: "ready" | "in-flight" }
  | { readonly state: "done"; readonly result: Buffer }
  | { readonly state: "failed"; readonly error: string };

/** What has become of a published task. */
export async function taskOutcome(term: Term, queue: string, number: number): Promise<TaskOutcome> {
  const missing = new NotFoundError(`there is no task ${number}; it may have expired`);
  const batch = term.ledger.published(queue);
  if (!batch || number > batch.record.total) throw missing;
  const state = batch.isDone(number) ? "done" : batch.task(number)?.state;
  await term.durable();
  if (state !== "done" && state !== "failed") return { state: state === "assigned" ? "in-flight" : "ready" };
  const [blob] = await term.store.blobs(state === "done" ? "results" : "errors", batch.record.id, [number]);
  if (!blob) throw missing;
  return state === "done" ? { state, result: blob.bytes } : { state, error: blob.bytes.toString() };
}

/** Refuses a batch that is not done, so that a part is never taken for the whole. */
export async function batchResults(term: Term, batch: Batch): Promise<AsyncGenerator<Buffer>> {
  const { id, done, total } = batch.record;
  if (batch.state !== "done")
    throw new InputError(`batch ${id} is ${batch.state}, with ${done} of ${total} packages done`);
  await term.durable();
  return readResults(term.store, batch);
}

/** Says how many packages run again. */
export async function retryBatch(term: Term, batch: Batch): Promise<number> {
  if (batch.state === "cancelled") throw new InputError(`batch ${batch.record.id} was cancelled: submit it again`);
  const count = term.ledger.retry(batch, term.nowMs());
  serveWaiting(term);
  await term.durable();
  return count;
}

export async function cancelBatch(term: Term, batch: Batch): Promise<void> {
  const { source, pool } = batch.record;
  if (source.kind === "published") throw new InputError(`${pool} is a pool, not a batch: name a batch's id`);
  term.ledger.cancel(batch, term.nowMs());
  await term.durable();
}

/** Deletes what finished longer ago than the retention. A batch stays as long as a later stage of it does. */
export async function expire(term: Term): Promise<void> {
  const beforeMs = term.nowMs() - term.settings().tasks.retentionMs;
  for (const batch of term.ledger.batches().reverse()) {
    const { id, source, endedAtMs } = batch.record;
    if (endedAtMs !== undefined && endedAtMs < beforeMs && batch.laterStages.size === 0) term.remove(batch);
    else if (source.kind === "published") {
      batch.forgetFailures(beforeMs);
      term.commits.next.trimmed.push({ batch: id, beforeMs });
    }
    await term.durable();
  }
}
