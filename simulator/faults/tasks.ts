import type { Ending, QueueFigures } from "../../src/ports/queues.js";
import type { Batch, HeldAttempt } from "../../src/tasks/rules/batch.js";
import { NO_SPECULATION, type WorkerIdentity } from "../../src/tasks/rules/model.js";
import { TaskQueues } from "../../src/tasks/rules/task-queues.js";

const SPECULATION = { thresholdPercent: 30, minTimeMs: 10_000, multiplier: 2 };
/** Faults alone must not fail a task. */
const RULES = { maxAttempts: 1000, deadlineMs: 1000 * 3_600_000 };

/** An attempt as its worker knows it. */
export interface Work {
  readonly held: HeldAttempt;
  readonly endsAtMs: number;
}

/** The shipped task rules, and beside them a count of our own of what was published and what was accepted. */
export class Tasks {
  /** The lengths of the tasks that have no result yet, by `<queue>.<number>`. */
  readonly unfinished = new Map<string, number>();
  readonly acceptedTwice: string[] = [];
  finished = 0;
  /** Results of attempts that had lost. */
  discarded = 0;
  readonly #taskQueues: TaskQueues;
  readonly #speculates: boolean;

  constructor(heartbeatIntervalMs: number, speculates: boolean) {
    this.#taskQueues = new TaskQueues(heartbeatIntervalMs);
    this.#speculates = speculates;
  }

  publish(queue: string, durationMs: number, nowMs: number): void {
    const batch = this.#taskQueues.batch(queue) ?? this.#create(queue, nowMs);
    this.#taskQueues.accept(batch, batch.record.total + 1);
    this.unfinished.set(`${queue}.${batch.record.total}`, durationMs);
  }

  hasReady(queue: string): boolean {
    return this.#taskQueues.hasReady(queue);
  }

  take(worker: WorkerIdentity, nowMs: number): Work | undefined {
    const held = this.#taskQueues.lease(worker, "", nowMs);
    return held && { held, endsAtMs: nowMs + (this.unfinished.get(keyOf(held)) ?? 0) };
  }

  /** False when the attempt is over, and its worker must give it up. */
  heartbeat({ held }: Work, nowMs: number): boolean {
    if (this.#isOver(held)) return false;
    this.#taskQueues.heartbeat(held, nowMs);
    return true;
  }

  report({ held }: Work, nowMs: number): void {
    if (this.#isOver(held)) {
      this.discarded++;
      return;
    }
    held.batch.complete(held, 0, nowMs);
    if (this.unfinished.delete(keyOf(held))) this.finished++;
    else this.acceptedTwice.push(keyOf(held));
  }

  workerEnded(workerId: string, ending: Ending, nowMs: number): void {
    this.#taskQueues.workerEnded(workerId, ending, nowMs);
  }

  tick(nowMs: number): void {
    this.#taskQueues.tick(nowMs);
  }

  figures(queue: string, nowMs: number): QueueFigures {
    return this.#taskQueues.figures(queue, nowMs);
  }

  #isOver({ id, attempt }: HeldAttempt): boolean {
    return !this.#taskQueues.heldBy(attempt.worker).has(id);
  }

  #create(queue: string, nowMs: number): Batch {
    const rules = { ...RULES, speculation: this.#speculates ? SPECULATION : NO_SPECULATION };
    return this.#taskQueues.create({ id: queue, pool: queue, queue, source: { kind: "published" }, rules }, nowMs);
  }
}

function keyOf({ batch, task }: HeldAttempt): string {
  return `${batch.record.id}.${task.number}`;
}
