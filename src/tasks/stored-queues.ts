import type { QueueFigures } from "../ports/queues.js";
import { TaskQueues } from "./rules/task-queues.js";
import type { TaskStore } from "./store/store.js";

/** The queues as the store has them, for a process that is not the master. It creates and changes nothing. */
export async function storedFigures(
  store: TaskStore,
  queues: readonly string[],
  nowMs: number,
): Promise<QueueFigures[]> {
  const taskQueues = new TaskQueues(0);
  taskQueues.restore(await store.load(), nowMs);
  return queues.map((queue) => taskQueues.figures(queue, nowMs));
}
