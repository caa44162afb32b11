import type { HeldAttempt } from "./batch.js";
import type { WorkerIdentity } from "./model.js";

export interface KnownWorker extends WorkerIdentity {
  seenAtMs: number;
  /** By attempt id. */
  readonly held: Map<string, HeldAttempt>;
}

/** The workers that have called, and what each holds. */
export class KnownWorkers {
  readonly #byId = new Map<string, KnownWorker>();

  get(workerId: string): KnownWorker | undefined {
    return this.#byId.get(workerId);
  }

  see({ id, queue, node }: WorkerIdentity, nowMs: number): KnownWorker {
    const known = this.#byId.get(id);
    const worker =
      known?.queue === queue ? known : { id, queue, node, seenAtMs: nowMs, held: known?.held ?? new Map() };
    worker.seenAtMs = nowMs;
    this.#byId.set(id, worker);
    return worker;
  }

  of(queue: string): KnownWorker[] {
    return [...this.#byId.values()].filter((worker) => worker.queue === queue);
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
