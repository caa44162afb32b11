import { type Attempts, addAttempts, NO_ATTEMPTS } from "../estimates/task-results.js";

/** What one reading shows while workers of the new release run. */
export interface TrialReading {
  /** The whole pool's, since the reading before. */
  readonly attempts: Attempts;
  /** All that the new workers have made, where the source counts them for each worker. */
  readonly own: Attempts | undefined;
  readonly newWorkers: number;
  readonly allWorkers: number;
}

/** The evidence for comparing a new release with the one before it. */
export class Trial {
  /** When its first worker was seen running, or the count began afresh. */
  sinceMs: number | undefined;
  /** The whole pool's attempts since then. */
  attempts = NO_ATTEMPTS;
  /** How many of those the new workers made, judging by their number. */
  endedByNew = 0;
  /** The new workers' own attempts, where the source counts them for each worker. */
  own: Attempts | undefined;
  /** The whole pool's attempts beside the first new worker, once the count has begun afresh. */
  withFirstWorker: Attempts | undefined;
  /** Old workers made some of `attempts`. */
  ranBesideOld = false;
  /** Workers crashed meanwhile, so some of `attempts` may only have been cut short by a bad task. */
  sawCrashes = false;
  /** The pool may have more than one worker of it. */
  isProved = false;
  /** It counts as proved only because its first worker's watch ran out. */
  isInDoubt = false;

  /** `isRetry`: an earlier trial of this release ended in doubt. */
  constructor(
    readonly revision: string,
    readonly isRetry: boolean,
  ) {}

  add({ attempts, own, newWorkers, allWorkers }: TrialReading, nowMs: number): void {
    this.sinceMs ??= nowMs;
    this.own = own;
    this.attempts = addAttempts(this.attempts, attempts);
    this.ranBesideOld ||= allWorkers > newWorkers;
    this.endedByNew += (attempts.ended * newWorkers) / allWorkers;
  }

  countAfresh(): void {
    this.withFirstWorker = this.attempts;
    this.attempts = NO_ATTEMPTS;
    this.endedByNew = 0;
    this.sinceMs = undefined;
  }

  noteCrash(): void {
    this.sawCrashes = true;
  }

  noteDoubt(): void {
    this.isInDoubt = true;
  }

  markProved(): void {
    this.isProved = true;
  }
}
