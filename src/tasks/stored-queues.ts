import type { QueueFigures } from "../ports/queues.js";
import { Ledger } from "./rules/ledger.js";
import type { TaskStore } from "./store/store.js";

/** The queues as the store has them, for a process that is not the master. It creates and changes nothing. */
export async function storedFigures(
  store: TaskStore,
  queues: readonly string[],
  nowMs: number,
): Promise<QueueFigures[]> {
  const ledger = new Ledger(0);
  ledger.restore(await store.load(), nowMs);
  return queues.map((queue) => ledger.figures(queue, nowMs));
}
