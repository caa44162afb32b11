import type { StoredErrorMode } from "./stored-state.js";

const FEWEST_FAILURES = 3;

/** The wait between probes doubles from the first to the longest. */
export interface Backoff {
  readonly firstMs: number;
  readonly longestMs: number;
}

export interface Failure {
  readonly cause: string;
  /** The pool's `definition` at the time. */
  readonly definition: string;
  readonly node: string;
  readonly atMs: number;
}

/** Turns on when a pool's workers keep failing, and off when a probe worker stays up. */
export class ErrorMode {
  /** Set while it is on. */
  on: Readonly<StoredErrorMode> | undefined;
  /** The latest of the failures that sound workers have not made up for yet. */
  lastFailure: Failure | undefined;
  /** All of those failures were on its node. */
  isOnOneNode = false;
  #failures = 0;
  #repeatedProbes = 0;

  constructor(stored?: StoredErrorMode) {
    this.on = stored;
  }

  /**
   * Counts a failure, and says whether there have been too many. A few among many new workers are not:
   * `peers` are the pool's other workers that are too young to have proved themselves, and have not failed.
   */
  count(failure: Failure, peers: number): boolean {
    this.isOnOneNode = !this.lastFailure || (this.isOnOneNode && this.lastFailure.node === failure.node);
    this.lastFailure = failure;
    return ++this.#failures >= Math.max(FEWEST_FAILURES, peers / 2);
  }

  /** Turns it on, or puts the next probe off. */
  trip(failure: Failure, { firstMs, longestMs }: Backoff, onTasks: boolean): void {
    const { cause, atMs } = failure;
    const on = this.on ?? { definition: failure.definition, sinceMs: atMs, probes: 0, onTasks };
    this.clear();
    this.on = { ...on, cause, nextProbeAtMs: atMs + Math.min(firstMs * 2 ** on.probes, longestMs) };
  }

  /** A worker has been asked for. While it is on, that is a probe. */
  countProbe(): void {
    this.on &&= { ...this.on, probes: this.on.probes + 1 };
  }

  /** Makes the next probe due now, unless it would be more than `inARow`. All of those double the wait only once. */
  repeatProbe(inARow: number, nowMs: number): void {
    if (!this.on || this.on.probes === 0) return;
    this.#repeatedProbes = (this.#repeatedProbes + 1) % inARow;
    if (this.#repeatedProbes > 0) this.on = { ...this.on, probes: this.on.probes - 1, nextProbeAtMs: nowMs };
  }

  /** A worker that has stayed up makes up for one failure, or for all that were over before it began. */
  creditProvedWorker(askedAtMs: number): void {
    if (this.lastFailure && (askedAtMs >= this.lastFailure.atMs || --this.#failures === 0)) this.clear();
  }

  clear(): void {
    this.on = undefined;
    this.lastFailure = undefined;
    this.#failures = 0;
  }
}
