import { NO_TOTALS, type Totals } from "../estimates/task-results.js";
import type { Failure } from "./error-mode.js";

/** Crashes are shown until none has happened for this long. */
const SHOWN_FOR_MS = 10 * 60_000;

interface Unexplained {
  readonly failure: Failure;
  /** The pool's totals before the worker could take a task. */
  readonly before: Totals;
  /** A task has succeeded since. */
  isForgiven: boolean;
}

/** A pool's workers that died on a task, or may have. Those that die without one are counted by `ErrorMode`. */
export class Crashes {
  /** Crashes on tasks since the last task that succeeded. */
  inARow = 0;
  /** The latest of those. */
  last: Failure | undefined;
  /** The pool's totals when it last had no crash to account for. */
  totalsBefore = NO_TOTALS;
  /** Crashes of any kind since then. */
  sinceSuccess = 0;
  lastAtMs = Number.NEGATIVE_INFINITY;
  /** Since when there have been too many, while the source's totals may yet show a success. */
  tooManySinceMs: number | undefined;
  /** Crashes for which the source has not shown yet whether a task was involved. Oldest first. */
  unexplained: Unexplained[] = [];
  /** Tasks that ended a worker while others succeeded, since the queue was last empty. Each may end more. */
  suspects = 0;
  #shown: { readonly count: number; readonly failure: Failure } | undefined;

  /** Those that no success has followed. */
  get open(): number {
    return this.inARow + this.unexplained.filter(({ isForgiven }) => !isForgiven).length;
  }

  /** The current run of crashes on tasks, however many tasks have succeeded in between. */
  lately(nowMs: number): { readonly count: number; readonly failure: Failure } | undefined {
    return this.#shown && nowMs - this.#shown.failure.atMs < SHOWN_FOR_MS ? this.#shown : undefined;
  }

  /** For every crash, whatever it is then put down to. */
  note({ atMs }: Failure): void {
    this.sinceSuccess++;
    this.lastAtMs = atMs;
  }

  /** `isForgiven`: tasks succeed, so it says nothing against the launch. */
  addOnTask(failure: Failure, isForgiven: boolean): void {
    this.#shown = { count: (this.lately(failure.atMs)?.count ?? 0) + 1, failure };
    if (isForgiven) {
      this.suspects++;
      return;
    }
    this.inARow++;
    this.last = failure;
  }

  addUnexplained(failure: Failure, before: Totals): void {
    this.unexplained.push({ failure, before, isForgiven: false });
  }

  /** The source has shown that the unexplained ones were on tasks. */
  explain(): void {
    for (const { failure, isForgiven } of this.unexplained.splice(0)) this.addOnTask(failure, isForgiven);
  }

  /** Gives up waiting for an explanation of those up to a time, and gives them. */
  takeUnexplained(untilMs: number): Failure[] {
    const due = this.unexplained.filter(({ failure }) => failure.atMs <= untilMs);
    this.unexplained.splice(0, due.length);
    return due.map(({ failure }) => failure);
  }

  /** Gives how long there have been too many. */
  markTooMany(nowMs: number): number {
    this.tooManySinceMs ??= nowMs;
    return nowMs - this.tooManySinceMs;
  }

  markTolerable(): void {
    this.tooManySinceMs = undefined;
  }

  /** Workers of another launch may have made those so far, so they say nothing of this one. */
  disregardSuccesses(totals: Totals): void {
    this.totalsBefore = totals;
  }

  /** The launch has shown that it works, so the crashes so far were the fault of their tasks. */
  forgive(totals: Totals): void {
    this.suspects += this.inARow;
    for (const crash of this.unexplained) crash.isForgiven = true;
    this.totalsBefore = totals;
    this.sinceSuccess = 0;
    this.endRow();
  }

  /** Any suspects have gone, and the last crashes were their retries. */
  noteEmptyQueue(totals: Totals): void {
    if (this.suspects === 0) return;
    this.forgive(totals);
    this.explain();
    this.suspects = 0;
  }

  /** They have led to error mode, or were those of another launch. */
  clear(): void {
    this.unexplained = [];
    this.endRow();
  }

  endRow(): void {
    this.inARow = 0;
    this.last = undefined;
    this.markTolerable();
  }
}
