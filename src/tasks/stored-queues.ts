import type { QueueFigures } from "../ports/queues.js";
import { figuresWithAges } from "./figures.js";
import { TaskQueues } from "./rules/task-queues.js";
import type { TaskStore } from "./store/store.js";

/** The queues as the store has them, for a process that is not the master. It creates and changes nothing. */
export async function storedFigures(
  store: TaskStore,
  names: readonly string[],
  nowMs: number,
): Promise<QueueFigures[]> {
  const queues = new TaskQueues(0);
  queues.restore(await store.load(), nowMs);
  return figuresWithAges(queues, store, names, () => nowMs);
}
