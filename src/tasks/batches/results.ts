import { InputError } from "../../model/problems.js";
import { LIMITS } from "../../protocol/worker.js";
import { NotFoundError } from "../errors.js";
import { BYTES_LIMIT, payloadBoundBytes, readPayloads, readResults } from "../payloads.js";
import type { Batch } from "../rules/batch.js";
import type { MasterSession } from "../session.js";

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
  const numbers = batch.failedNumbers();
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
