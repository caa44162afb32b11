import type { QueueFigures } from "../ports/queues.js";
import type { Batch } from "./rules/batch.js";
import { hasUntouchedReady } from "./rules/figures.js";
import type { TaskQueues } from "./rules/task-queues.js";
import type { TaskStore } from "./store/store.js";

/** A task that no worker has touched is not in memory, so its age is that of its payload in the store. */
export async function figuresWithAges(
  queues: TaskQueues,
  store: TaskStore,
  names: readonly string[],
  nowMs: () => number,
): Promise<QueueFigures[]> {
  const arrivalsMs = new Map<Batch, number>();
  const wanted = new Set(names);
  for (const batch of queues.batches()) {
    if (!wanted.has(batch.record.queue) || !hasUntouchedReady(batch)) continue;
    const atMs = await arrivalOfNextMs(batch, store, nowMs());
    if (atMs !== undefined) arrivalsMs.set(batch, atMs);
  }
  return names.map((name) => queues.figures(name, nowMs(), arrivalsMs));
}

async function arrivalOfNextMs({ record, earlierStage }: Batch, store: TaskStore, nowMs: number) {
  const { id, source, next } = record;
  // A payload that is not stored yet has only just been published.
  if (source.kind === "published") return (await store.firstStoredAtMs("payloads", id, next)) ?? nowMs;
  if (source.kind !== "results") return undefined;
  const atMs = source.allAtOnce
    ? earlierStage?.record.endedAtMs
    : await store.firstStoredAtMs("results", source.batch, next);
  return atMs ?? nowMs;
}
