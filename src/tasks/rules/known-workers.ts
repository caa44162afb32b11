import type { HeldAttempt } from "./batch.js";
import type { WorkerIdentity } from "./model.js";

export interface KnownWorker {
  readonly id: string;
  readonly node: string;
  /** In order of priority. */
  queues: readonly string[];
  seenAtMs: number;
  /** By attempt id. */
  readonly held: Map<string, HeldAttempt>;
  /** Its attempts so far, by queue. */
  readonly totals: Map<string, { completed: number; failed: number }>;
  /** It gets no task of this queue or a lower one until it is empty, and can run a suspect alone. */
  emptyingFor?: string | undefined;
}

/** The workers that have called, and what each holds. */
export class KnownWorkers {
  readonly #byId = new Map<string, KnownWorker>();

  get(workerId: string): KnownWorker | undefined {
    return this.#byId.get(workerId);
  }

  see({ id, queue, lowerQueues = [], node }: WorkerIdentity, nowMs: number): KnownWorker {
    const worker = this.#byId.get(id) ?? { id, node, queues: [], seenAtMs: nowMs, held: new Map(), totals: new Map() };
    worker.queues = [queue, ...lowerQueues];
    worker.seenAtMs = nowMs;
    this.#byId.set(id, worker);
    return worker;
  }

  count({ attempt, batch: { record } }: HeldAttempt, outcome: "completed" | "failed"): void {
    const totals = this.#byId.get(attempt.worker)?.totals;
    const counts = totals?.get(record.queue) ?? { completed: 0, failed: 0 };
    counts[outcome]++;
    totals?.set(record.queue, counts);
  }

  of(queue: string): KnownWorker[] {
    return [...this.#byId.values()].filter((worker) => worker.queues.includes(queue));
  }

  forget(workerId: string): void {
    this.#byId.delete(workerId);
  }

  forgetIdleSince(cutoffMs: number): void {
    for (const { id, seenAtMs, held } of this.#byId.values()) {
      if (held.size === 0 && seenAtMs < cutoffMs) this.#byId.delete(id);
    }
  }
}
