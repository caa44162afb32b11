import type { Ending, QueueFigures } from "../../src/ports/queues.js";
import type { WorkerIdentity } from "../../src/tasks/rules/model.js";

/** One attempt at a task, as its worker holds it. */
export interface Delivery {
  /** `<queue>.<number>` */
  readonly task: string;
  readonly queue: string;
  /** The queue has taken it back, so its worker must give it up. */
  isOver(): boolean;
  heartbeat(nowMs: number): void;
  complete(nowMs: number): void;
  fail(nowMs: number): void;
  /** Its worker's process has ended, and its connection with it. */
  disconnect(nowMs: number): void;
}

/** What hands the tasks out: the shipped task service, or a broker. */
export interface Dispatcher {
  /** Gives the task's name. */
  publish(queue: string, nowMs: number): string;
  hasReady(queue: string): boolean;
  take(worker: WorkerIdentity, nowMs: number): Delivery | undefined;
  workerEnded(workerId: string, ending: Ending, nowMs: number): void;
  tick(nowMs: number): void;
  figures(queue: string, nowMs: number): QueueFigures;
}

export interface DispatcherOptions {
  readonly heartbeatIntervalMs: number;
  readonly maxAttempts: number;
  readonly speculates: boolean;
  /** The task has no attempts left. */
  onGivenUp(task: string): void;
}
