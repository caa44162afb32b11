import type { Ending, QueueFigures } from "../../src/ports/queues.js";
import type { WorkerIdentity } from "../../src/tasks/rules/model.js";
import { Broker } from "./broker.js";
import type { Delivery, Dispatcher } from "./dispatcher.js";
import type { Setup } from "./setup.js";
import { TaskService } from "./task-service.js";

/** So many that faults alone never fail a task. */
const ENDLESS_ATTEMPTS = 1000;

interface Task {
  readonly durationMs: number;
  /** It ends the worker that takes it. */
  readonly isPoison: boolean;
}

/** An attempt as its worker knows it. */
export interface Work {
  readonly delivery: Delivery;
  readonly endsAtMs: number;
  readonly isPoison: boolean;
}

/** The queues, and beside them a count of our own of what was published and what became of it. */
export class Tasks {
  /** Those that have no result yet, and have not been given up. */
  readonly unfinished = new Map<string, Task>();
  readonly givenUp = new Map<string, Task>();
  /** By queue, how many tasks that end their worker it has had. */
  readonly #poison = new Map<string, number>();
  readonly acceptedTwice: string[] = [];
  finished = 0;
  /** Results of attempts that had lost. */
  discarded = 0;
  readonly #dispatcher: Dispatcher;

  constructor({ source, speculates, maxAttempts = ENDLESS_ATTEMPTS }: Setup, heartbeatIntervalMs: number) {
    const onGivenUp = (name: string): void => {
      const task = this.unfinished.get(name);
      if (task) this.givenUp.set(name, task);
      this.unfinished.delete(name);
    };
    const options = { heartbeatIntervalMs, maxAttempts, speculates, onGivenUp };
    this.#dispatcher = source === "broker" ? new Broker(options) : new TaskService(options);
  }

  publish(queue: string, durationMs: number, nowMs: number, { isPoison = false } = {}): void {
    this.unfinished.set(this.#dispatcher.publish(queue, nowMs), { durationMs, isPoison });
    if (isPoison) this.#poison.set(queue, this.poisonIn([queue]) + 1);
  }

  poisonIn(queues: readonly string[]): number {
    return queues.reduce((total, queue) => total + (this.#poison.get(queue) ?? 0), 0);
  }

  hasReady(queue: string): boolean {
    return this.#dispatcher.hasReady(queue);
  }

  take(worker: WorkerIdentity, nowMs: number): Work | undefined {
    const delivery = this.#dispatcher.take(worker, nowMs);
    if (!delivery) return undefined;
    const { durationMs = 0, isPoison = false } = this.unfinished.get(delivery.task) ?? {};
    return { delivery, endsAtMs: nowMs + durationMs, isPoison };
  }

  /** False when the attempt is over, and its worker must give it up. */
  heartbeat({ delivery }: Work, nowMs: number): boolean {
    if (delivery.isOver()) return false;
    delivery.heartbeat(nowMs);
    return true;
  }

  report({ delivery }: Work, nowMs: number): void {
    if (delivery.isOver()) {
      this.discarded++;
      return;
    }
    delivery.complete(nowMs);
    if (this.unfinished.delete(delivery.task)) this.finished++;
    else this.acceptedTwice.push(delivery.task);
  }

  reportFailure({ delivery }: Work, nowMs: number): void {
    if (!delivery.isOver()) delivery.fail(nowMs);
  }

  workerEnded(workerId: string, ending: Ending, nowMs: number): void {
    this.#dispatcher.workerEnded(workerId, ending, nowMs);
  }

  tick(nowMs: number): void {
    this.#dispatcher.tick(nowMs);
  }

  figures(queue: string, nowMs: number): QueueFigures {
    return this.#dispatcher.figures(queue, nowMs);
  }
}
