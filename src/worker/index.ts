import { workAsProcess } from "./process.js";
import type { Handler, WorkerOptions } from "./task.js";

export type { Handler, Task, WorkerOptions } from "./task.js";

/**
 * Runs `handler` on the tasks of the pool that started this process, from the embedded task service or RabbitMQ.
 * Resolves once the worker has had its pill and finished its tasks; the process then has 30 s to clean up and exit.
 * Rejects when the worker cannot go on, as after a refused password.
 *
 * @example
 * await runWorker(async ({ payload, signal }) => translate(payload.toString(), { signal }));
 */
export function runWorker(handler: Handler, options: WorkerOptions = {}): Promise<void> {
  if (typeof handler !== "function") return Promise.reject(new TypeError("runWorker takes a handler, then options"));
  return workAsProcess(handler, options);
}
