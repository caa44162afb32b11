import type { StoredErrorMode } from "./state.js";

const FEWEST_FAILURES = 3;
/** The wait between probes doubles up to this many times the first. */
const MAX_BACKOFF_FACTOR = 16;

export interface Failure {
  readonly cause: string;
  /** The pool's `definition` at the time. */
  readonly definition: string;
  readonly atMs: number;
  /** The pool's other workers that are too young to have proved themselves, and have not failed. */
  readonly peers: number;
}

/** Turns on when a pool's workers keep failing, and off when a probe worker stays up. */
export class ErrorMode {
  /** Set while it is on. */
  on: StoredErrorMode | undefined;
  /** The latest of the failures that sound workers have not made up for yet. */
  lastFailure: Failure | undefined;
  #failures = 0;

  constructor(stored?: StoredErrorMode) {
    this.on = stored && { ...stored };
  }

  get isSuspect(): boolean {
    return this.on !== undefined || this.lastFailure !== undefined;
  }

  /** Says whether this failure turned it on. A few crashes among many new workers do not. */
  fail(failure: Failure, firstWaitMs: number): boolean {
    const { cause, definition, atMs, peers } = failure;
    if (this.on) {
      this.on.cause = cause;
      this.on.nextProbeAtMs = atMs + firstWaitMs * Math.min(2 ** this.on.probes, MAX_BACKOFF_FACTOR);
      return false;
    }
    this.lastFailure = failure;
    if (++this.#failures < Math.max(FEWEST_FAILURES, peers / 2)) return false;
    this.clear();
    this.on = { cause, definition, sinceMs: atMs, probes: 0, nextProbeAtMs: atMs + firstWaitMs };
    return true;
  }

  /** A worker that has stayed up makes up for one failure, or for all that were over before it began. */
  vouch(askedAtMs: number): void {
    if (this.lastFailure && (askedAtMs >= this.lastFailure.atMs || --this.#failures === 0)) this.clear();
  }

  clear(): void {
    this.on = undefined;
    this.lastFailure = undefined;
    this.#failures = 0;
  }
}
