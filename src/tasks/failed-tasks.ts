import type { FailedTask, FailedTasks } from "../ports/queues.js";
import { LIMITS } from "../protocol/worker.js";
import { retryBatch } from "./batches/batches.js";
import { originsOf } from "./input/package-index.js";
import { payloadBoundBytes, readPayloads } from "./payloads.js";
import type { Batch } from "./rules/batch.js";
import { mayBeRetried } from "./rules/figures.js";
import type { Task } from "./rules/model.js";
import { originText } from "./rules/status.js";
import type { MasterSession } from "./session.js";

const PAYLOAD_START_BYTES = 200;

function batchesWithFailures(session: MasterSession, queue: string): Batch[] {
  return session.queues.batchesOf(queue).filter((batch) => mayBeRetried(batch) && batch.tasks.failed.size > 0);
}

/** A queue's tasks and packages that have used up their attempts, the latest first. */
export async function failedTasks(session: MasterSession, queue: string, limit: number): Promise<FailedTasks> {
  const all = batchesWithFailures(session, queue)
    .flatMap((batch) => [...batch.tasks.failed.values()].map((task) => ({ batch, task: { ...task } })))
    .sort((a, b) => b.task.sinceMs - a.task.sinceMs);
  await session.durable();
  const tasks: FailedTask[] = [];
  // One at a time, because each payload may be large.
  for (const { batch, task } of all.slice(0, limit)) tasks.push(await describe(session, batch, task));
  return { count: all.length, tasks };
}

async function describe({ store }: MasterSession, batch: Batch, task: Task): Promise<FailedTask> {
  const { id, source, headerBytes = 0 } = batch.record;
  const { number, started, sinceMs } = task;
  const [error] = await store.blobs("errors", id, [number]);
  const origin = (await originsOf(store, batch, [number])).get(number) ?? {};
  const payloads = payloadBoundBytes(batch) > LIMITS.bytes ? undefined : await readPayloads(store, batch, [number]);
  return {
    id: source.kind === "published" ? String(number) : `${id}.${number}`,
    payload: payloads?.get(number)?.toString("utf8", headerBytes, headerBytes + PAYLOAD_START_BYTES) ?? "",
    cause: error && [originText(origin) ?? [], error.bytes.toString()].flat().join(": "),
    attempts: started,
    failedAtMs: sinceMs,
  };
}

/** Says how many tasks and packages run again. */
export async function retryFailed(session: MasterSession, queue: string): Promise<number> {
  const counts = await Promise.all(batchesWithFailures(session, queue).map((batch) => retryBatch(session, batch)));
  return counts.reduce((sum, count) => sum + count, 0);
}
