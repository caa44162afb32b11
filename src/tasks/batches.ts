import { InputError } from "../model/problems.js";
import { LIMITS } from "../protocol/worker.js";
import { serveWaiting } from "./dispatch.js";
import { isUnderWay } from "./effects.js";
import { NotFoundError } from "./errors.js";
import { originsOf } from "./package-index.js";
import { BYTES_LIMIT, payloadBoundBytes, readPayloads, readResults } from "./payloads.js";
import { type Batch, parseAttemptId } from "./rules/batch.js";
import { progressOf } from "./rules/progress.js";
import type { BatchProgress, BatchStatus } from "./rules/status.js";
import type { MasterSession } from "./session.js";

const MAX_FAILURES = 100;
const MAX_EFFECTS = 1000;

/** By id, else the newest of that name, else the published tasks of that pool. */
export function findBatch(session: MasterSession, name: string): Batch {
  const batch =
    session.queues.batch(name) ??
    session.queues.batches().findLast(({ record }) => record.name === name) ??
    session.queues.batches().findLast(({ record }) => record.source.kind === "published" && record.pool === name);
  if (!batch) throw new NotFoundError(`there is no batch ${JSON.stringify(name)}; it may have expired`);
  return batch;
}

function progressIn(session: MasterSession, batch: Batch): BatchProgress {
  const progress = progressOf(batch, session.nowMs());
  const stragglers = progress.stragglers.map((one) => ({ ...one, nodeName: session.nodeNameOf?.(one.node) }));
  return { ...progress, stragglers };
}

/** Newest first. */
export function listBatches(session: MasterSession): BatchProgress[] {
  const batches = session.queues.batches().filter(({ record }) => record.source.kind !== "published");
  return batches.map((batch) => progressIn(session, batch)).reverse();
}

const failedNumbers = ({ tasks }: Batch): number[] => [...tasks.failed.keys()].sort((a, b) => a - b);

export async function batchStatus(session: MasterSession, batch: Batch): Promise<BatchStatus> {
  const progress = progressIn(session, batch);
  const failed = failedNumbers(batch).slice(0, MAX_FAILURES);
  await session.durable();
  const errors = await session.store.blobs("errors", progress.id, failed);
  const origins = await originsOf(session.store, batch, failed);
  const effects = await session.store.unfinishedEffects(progress.id, MAX_EFFECTS);
  return {
    ...progress,
    failures: errors.map(({ number, bytes }) => ({ package: number, ...origins.get(number), error: bytes.toString() })),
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
export async function taskOutcome(session: MasterSession, queue: string, number: number): Promise<TaskOutcome> {
  const missing = new NotFoundError(`there is no task ${number}; it may have expired`);
  const batch = session.queues.published(queue);
  if (!batch || number > batch.record.total) throw missing;
  const state = batch.isDone(number) ? "done" : batch.task(number)?.state;
  await session.durable();
  if (state !== "done" && state !== "failed") return { state: state === "assigned" ? "in-flight" : "ready" };
  const [blob] = await session.store.blobs(state === "done" ? "results" : "errors", batch.record.id, [number]);
  if (!blob) throw missing;
  return state === "done" ? { state, result: blob.bytes } : { state, error: blob.bytes.toString() };
}

/** Refuses a batch that is not done, so that a part is never taken for the whole, unless `allowFailed` asks for that. */
export async function batchResults(
  session: MasterSession,
  batch: Batch,
  allowFailed = false,
): Promise<AsyncGenerator<Buffer>> {
  await checkEnded(session, batch, allowFailed);
  return readResults(session.store, batch);
}

/** The payloads of the failed packages, in order, with a header only before the first. */
export async function batchRejects(session: MasterSession, batch: Batch): Promise<AsyncGenerator<Buffer>> {
  await checkEnded(session, batch, true);
  const { id, headerBytes = 0 } = batch.record;
  if (batch.tasks.failed.size > 0 && payloadBoundBytes(batch) > LIMITS.bytes) {
    throw new InputError(`the input of batch ${id} is larger than ${BYTES_LIMIT}: fetch the earlier stage's results`);
  }
  const numbers = failedNumbers(batch);
  return (async function* () {
    for (const number of numbers) {
      const payload = (await readPayloads(session.store, batch, [number])).get(number);
      if (!payload) throw new Error(`package ${number} of batch ${id} has been retried meanwhile`);
      yield payload.subarray(number === numbers[0] ? 0 : headerBytes);
    }
  })();
}

async function checkEnded(session: MasterSession, batch: Batch, allowFailed: boolean): Promise<void> {
  await session.durable();
  const { state, record } = batch;
  if (state === "done" || (state === "failed" && allowFailed)) return;
  throw new InputError(`batch ${record.id} is ${state}, with ${record.done} of ${record.total} packages done`);
}

/** Says how many packages run again. */
export async function retryBatch(session: MasterSession, batch: Batch): Promise<number> {
  if (batch.state === "cancelled") throw new InputError(`batch ${batch.record.id} was cancelled: submit it again`);
  const count = session.queues.retry(batch, session.nowMs());
  serveWaiting(session);
  await session.durable();
  return count;
}

export async function cancelBatch(session: MasterSession, batch: Batch): Promise<void> {
  const { source, pool } = batch.record;
  if (source.kind === "published") throw new InputError(`${pool} is a pool, not a batch: name a batch's id`);
  session.queues.cancel(batch, session.nowMs());
  await session.durable();
}

/** Deletes what finished longer ago than the retention. A batch stays as long as a later stage of it does. */
export async function expire(session: MasterSession): Promise<void> {
  const beforeMs = session.nowMs() - session.settings().tasks.retentionMs;
  for (const batch of session.queues.batches().reverse()) {
    const { id, source, endedAtMs } = batch.record;
    if (endedAtMs !== undefined && endedAtMs < beforeMs && batch.laterStages.size === 0) session.remove(batch);
    else if (source.kind === "published") {
      batch.forgetFailures(beforeMs);
      session.commits.next.trimmed.push({ batch: id, beforeMs });
    }
    await session.durable();
  }
}
