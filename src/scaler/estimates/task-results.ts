import type { Failures, QueueFigures } from "../../ports/queues.js";
import type { Progress } from "./progress.js";

/** A broker's totals can lag its counts by this much, whatever `lagMs` it gives for those. */
const TOTALS_LAG_MS = 15_000;
/** The recent share of failures covers about this many attempts, and no more time than the longer of the next two. */
const RECENT_ATTEMPTS = 100;
const RECENT_MS = 5 * 60_000;
const RECENT_TASK_TIMES = 20;
const RATE_WINDOW_MS = 60_000;
/** A pool's tasks are failing once at least this many, and this share, of its recent attempts have. */
const FAILING_ATTEMPTS = 5;
const FAILING_SHARE = 0.5;

/** Running totals since this daemon began to watch. */
export interface Totals {
  /** A lower bound on the tasks that workers have taken. */
  readonly taken: number;
  readonly published: number;
  readonly completed: number;
  /** Those completed just after a failure, which may only be the failed task being published again. */
  readonly completedAfterFailure: number;
  /** Failed attempts. */
  readonly failed: number;
  /** Tasks that have failed for good. */
  readonly givenUp: number;
}

export const NO_TOTALS: Totals = {
  taken: 0,
  published: 0,
  completed: 0,
  completedAfterFailure: 0,
  failed: 0,
  givenUp: 0,
};

/** Attempts that have ended, and how many of them failed. */
export interface Attempts {
  readonly ended: number;
  readonly failed: number;
}

export const NO_ATTEMPTS: Attempts = { ended: 0, failed: 0 };

/** `kept` is the part of `a` that still counts. */
export function addAttempts(a: Attempts, b: Attempts, kept = 1): Attempts {
  return { ended: a.ended * kept + b.ended, failed: a.failed * kept + b.failed };
}

/** What a pool's readings say of how its tasks end. */
export class TaskResults {
  /** The last reading, unless the figures are unknown now. */
  figures: QueueFigures | undefined;
  totals = NO_TOTALS;
  /** Those between the last two readings. */
  latest = NO_ATTEMPTS;
  /** The same, less any failures that may only be the tasks of workers that crashed. */
  latestWithoutCrashes = NO_ATTEMPTS;
  recent = NO_ATTEMPTS;
  recentWithoutCrashes = NO_ATTEMPTS;
  failedPerSecond = 0;
  #stoppedAtMs = Number.NEGATIVE_INFINITY;
  #crashedAtMs = Number.NEGATIVE_INFINITY;
  #failedAtMs = Number.NEGATIVE_INFINITY;
  /** Tasks that were cut short through no fault of theirs, and that may not have been handed out again yet. */
  #handedBack = 0;
  /** Likewise, those that crashed workers may have held. */
  #leftByCrashes = 0;

  /** Unset where the source hides failures. */
  get failures(): Failures | undefined {
    return this.figures?.failures;
  }

  /** The source follows each worker and each attempt, so its figures are exact and need no time to settle. */
  get isExact(): boolean {
    return this.failures?.exact ?? this.figures?.listsAllWorkers ?? false;
  }

  /** How long it may take for what a worker did to show in the totals. */
  get lagMs(): number {
    return this.isExact ? 0 : Math.max(TOTALS_LAG_MS, this.figures?.lagMs ?? 0);
  }

  get areFailing(): boolean {
    return this.recent.failed >= Math.max(FAILING_ATTEMPTS, FAILING_SHARE * this.recent.ended);
  }

  /** A worker that goes hands back the tasks that it had prefetched, which a broker counts as it does failures. */
  noteStop(nowMs: number): void {
    this.#stoppedAtMs = nowMs;
  }

  /** A broker counts them only when a worker takes them again, which in a pool without workers may be much later. */
  noteHandedBack(tasks: number): void {
    this.#handedBack += tasks;
  }

  noteCrash(nowMs: number, tasks: number): void {
    this.#leftByCrashes += tasks;
    this.#crashedAtMs = nowMs;
  }

  hasCrashedSince(atMs: number): boolean {
    return this.#crashedAtMs >= atMs;
  }

  /** A broker counts a failed task as completed if its worker acknowledges it, to publish it again or to park it. */
  successesSince(before: Totals): number {
    const since = (key: keyof Totals): number => this.totals[key] - before[key];
    if (this.isExact) return since("completed");
    const republished = Math.min(since("failed"), since("published"), since("completedAfterFailure"));
    return since("completed") - republished - since("givenUp");
  }

  interrupt(): void {
    this.figures = undefined;
    this.latest = NO_ATTEMPTS;
    this.latestWithoutCrashes = NO_ATTEMPTS;
  }

  observe(figures: QueueFigures, progress: Progress | undefined, taskTimeMs: number, nowMs: number): void {
    const last = this.figures;
    this.interrupt();
    this.figures = figures;
    if (!last || !progress) return;
    const published = rise(last.published, figures.published);
    const givenUp = rise(last.failures?.held, figures.failures?.held);
    const failed = Math.max(givenUp, rise(last.failures?.total, figures.failures?.total));
    const mayShowNow = (atMs: number): boolean => nowMs - atMs <= this.lagMs + progress.elapsedMs;
    if (failed > 0) this.#failedAtMs = nowMs;
    const before = this.totals;
    this.totals = {
      taken: before.taken + Math.max(rise(figures.ready, last.ready), progress.completed),
      published: before.published + published,
      completed: before.completed + progress.completed,
      completedAfterFailure: before.completedAfterFailure + (mayShowNow(this.#failedAtMs) ? progress.completed : 0),
      failed: before.failed + failed,
      givenUp: before.givenUp + givenUp,
    };

    const succeeded = Math.max(0, this.successesSince(before));
    const retaken = this.isExact ? 0 : Math.min(this.#handedBack, failed - givenUp);
    const ofCrashes = this.isExact ? 0 : Math.min(this.#leftByCrashes, failed - givenUp - retaken);
    const attempts = (areInDoubt: boolean, leftOut = 0): Attempts => {
      const count = areInDoubt ? givenUp : failed - retaken - leftOut;
      return { failed: count, ended: count + succeeded };
    };
    const followsStop = !this.isExact && mayShowNow(this.#stoppedAtMs);
    this.latest = attempts(followsStop);
    this.latestWithoutCrashes = attempts(followsStop || mayShowNow(this.#crashedAtMs), ofCrashes);
    // Such tasks come first, so none is left once others succeed.
    this.#handedBack = succeeded > 0 && !mayShowNow(this.#stoppedAtMs) ? 0 : this.#handedBack - retaken;
    this.#leftByCrashes = succeeded > 0 && !mayShowNow(this.#crashedAtMs) ? 0 : this.#leftByCrashes - ofCrashes;
    this.#fade(progress.elapsedMs, taskTimeMs);
  }

  #fade(elapsedMs: number, taskTimeMs: number): void {
    const { latest } = this;
    const age = elapsedMs / Math.max(RECENT_MS, RECENT_TASK_TIMES * taskTimeMs);
    const kept = Math.exp(-Math.max(age, latest.ended / RECENT_ATTEMPTS));
    this.recent = addAttempts(this.recent, latest, kept);
    this.recentWithoutCrashes = addAttempts(this.recentWithoutCrashes, this.latestWithoutCrashes, kept);
    const fresh = 1 - Math.exp(-elapsedMs / RATE_WINDOW_MS);
    this.failedPerSecond += fresh * ((latest.failed * 1000) / elapsedMs - this.failedPerSecond);
  }
}

/** A figure that is missing, is no number or has been reset has not risen. */
function rise(before = Number.NaN, after = Number.NaN): number {
  return Number.isFinite(after - before) ? Math.max(0, after - before) : 0;
}
