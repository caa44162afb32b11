import type { Ending, QueueFigures } from "../../src/ports/queues.js";
import type { Batch } from "../../src/tasks/rules/batch.js";
import { NO_SPECULATION, type WorkerIdentity } from "../../src/tasks/rules/model.js";
import { TaskQueues } from "../../src/tasks/rules/task-queues.js";
import type { Delivery, Dispatcher, DispatcherOptions } from "./dispatcher.js";

const SPECULATION = { thresholdPercent: 30, minTimeMs: 10_000, multiplier: 2 };
const DEADLINE_MS = 1000 * 3_600_000;

/** The shipped task rules. */
export class TaskService implements Dispatcher {
  readonly #queues: TaskQueues;

  constructor(private readonly options: DispatcherOptions) {
    this.#queues = new TaskQueues(options.heartbeatIntervalMs, {
      taskFailed: (batch, number) => options.onGivenUp(nameOf(batch, number)),
    });
  }

  publish(queue: string, nowMs: number): string {
    const batch = this.#queues.batch(queue) ?? this.#create(queue, nowMs);
    this.#queues.accept(batch, batch.record.total + 1);
    return nameOf(batch, batch.record.total);
  }

  hasReady(queue: string): boolean {
    return this.#queues.hasReady(queue);
  }

  take(worker: WorkerIdentity, nowMs: number): Delivery | undefined {
    const held = this.#queues.lease(worker, "", nowMs);
    if (!held) return undefined;
    const { batch } = held;
    return {
      task: nameOf(batch, held.task.number),
      queue: batch.record.queue,
      isOver: () => !this.#queues.heldBy(worker.id).has(held.id),
      heartbeat: (atMs) => this.#queues.heartbeat(held, atMs),
      complete: (atMs) => batch.complete(held, 0, atMs),
      fail: (atMs) => batch.drop(held, { error: "exit code 1" }, atMs),
      // The service learns of a worker's end from the scaler.
      disconnect: () => {},
    };
  }

  workerEnded(workerId: string, ending: Ending, nowMs: number): void {
    this.#queues.workerEnded(workerId, ending, nowMs);
  }

  tick(nowMs: number): void {
    this.#queues.tick(nowMs);
  }

  figures(queue: string, nowMs: number): QueueFigures {
    return this.#queues.figures(queue, nowMs);
  }

  #create(queue: string, nowMs: number): Batch {
    const { maxAttempts, speculates } = this.options;
    const rules = { maxAttempts, deadlineMs: DEADLINE_MS, speculation: speculates ? SPECULATION : NO_SPECULATION };
    return this.#queues.create({ id: queue, pool: queue, queue, source: { kind: "published" }, rules }, nowMs);
  }
}

function nameOf({ record }: Batch, number: number): string {
  return `${record.id}.${number}`;
}
