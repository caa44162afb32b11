import { setImmediate as nextTurn } from "node:timers/promises";
import type { Batch } from "./rules/batch.js";
import { type Changes, noChanges } from "./store/store.js";

/**
 * Gathers changes and writes them one transaction at a time, so that all requests that arrive during one sync of the
 * disk share the next. After a failure nothing more is written: memory is then ahead of the store.
 */
export class GroupCommit {
  readonly #write: (changes: Changes) => Promise<void>;
  #changes = noChanges();
  #touched = new Map<Batch, Set<number>>();
  #latest: Promise<void> = Promise.resolve();
  #isScheduled = false;

  constructor(write: (changes: Changes) => Promise<void>) {
    this.#write = write;
  }

  /** The next transaction, to add to. */
  get next(): Changes {
    this.#schedule();
    return this.#changes;
  }

  /** The batch's record, and this task, are stored as they are when the transaction begins. */
  touch(batch: Batch, number?: number): void {
    const numbers = this.#touched.get(batch) ?? new Set();
    if (number !== undefined) numbers.add(number);
    this.#touched.set(batch, numbers);
    this.#schedule();
  }

  /** Resolves once all that has changed so far is durable. */
  durable(): Promise<void> {
    return this.#latest;
  }

  #schedule(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    this.#latest = this.#latest.then(() => nextTurn()).then(() => this.#write(this.#take()));
    // Changes made by the passing of time have nobody waiting for them.
    this.#latest.catch(() => {});
  }

  #take(): Changes {
    const changes = this.#changes;
    for (const [batch, numbers] of this.#touched) {
      const { id } = batch.record;
      changes.records.push(batch.record);
      for (const number of numbers) {
        const task = batch.task(number);
        if (task) changes.tasks.push({ batch: id, task });
        else changes.gone.push({ batch: id, number });
      }
    }
    this.#changes = noChanges();
    this.#touched = new Map();
    this.#isScheduled = false;
    return changes;
  }
}
