import { InputError } from "../../model/problems.js";
import { serveWaiting } from "../dispatch.js";
import { isUnderWay } from "../effects.js";
import { NotFoundError } from "../errors.js";
import { originsOf } from "../input/package-index.js";
import { type Batch, parseAttemptId } from "../rules/batch.js";
import { progressOf } from "../rules/progress.js";
import type { BatchProgress, BatchStatus } from "../rules/status.js";
import type { MasterSession } from "../session.js";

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

export async function batchStatus(session: MasterSession, batch: Batch): Promise<BatchStatus> {
  const progress = progressIn(session, batch);
  const failed = batch.failedNumbers().slice(0, MAX_FAILURES);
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
