import { type Attempts, addAttempts, NO_ATTEMPTS } from "../estimates/task-results.js";
import type { StoredRollout } from "./stored-state.js";
import { Trial } from "./trial.js";

/** The usual share of failures covers about this many attempts. */
const BASELINE_ATTEMPTS = 500;
/** With fewer attempts than this behind it, a share is drawn towards what was expected. */
const FEW_ATTEMPTS = 10;
/** New workers fail clearly more if their extra failures are this many, this share of their attempts, and no chance. */
const CLEAR_FAILURES = 3;
const CLEAR_SHARE = 0.25;
const CLEAR_DEVIATIONS = 4;

export type Rejection = NonNullable<StoredRollout["rejected"]>;
export type Verdict = "sound" | "doubtful" | "failing";

interface Recheck {
  readonly sinceMs: number;
  readonly attempts: Attempts;
}

/** Judges a pool's new release by whether its tasks fail more than they used to. */
export class Rollout {
  /** From before the release. */
  baseline: Attempts;
  trial: Readonly<Trial> | undefined;
  /** A release that failed its trial. It gets no worker until it is changed, or an operator clears this. */
  rejected: Rejection | undefined;
  /** The old workers' attempts since a rejected release's workers have gone. */
  recheck: Recheck | undefined;

  constructor(stored?: StoredRollout) {
    this.baseline = stored?.baseline ?? NO_ATTEMPTS;
    this.rejected = stored?.rejected;
  }

  toStored(): StoredRollout {
    return { baseline: this.baseline, rejected: this.rejected };
  }

  learn(attempts: Attempts): void {
    if (attempts.ended === 0) return;
    this.baseline = addAttempts(this.baseline, attempts, Math.exp(-attempts.ended / BASELINE_ATTEMPTS));
  }

  /** A release that is meant to mend a pool must not be blamed for how the pool had just begun to fail. */
  expectAtLeast(recent: Attempts): void {
    if (recent.failed >= CLEAR_FAILURES && recent.failed / recent.ended > this.#baselineShare) this.baseline = recent;
  }

  /** Ends any rejection. */
  beginTrial(revision: string): void {
    const isRetry = this.rejected?.revision === revision;
    this.rejected = undefined;
    this.recheck = undefined;
    this.trial = new Trial(revision, isRetry);
  }

  /**
   * The rest of the old workers may follow. One worker's failures can hide in what a short history leaves uncertain. If
   * its trial has measured the pool better than that history did, the wider roll is compared with the trial.
   */
  widenTrial(trial: Readonly<Trial>): void {
    if (this.verdict === "doubtful") trial.noteDoubt();
    if (!trial.own && trial.attempts.ended > this.baseline.ended) trial.countAfresh();
    trial.markProved();
  }

  /** The release has passed. */
  endTrial(): void {
    this.trial = undefined;
  }

  get verdict(): Verdict {
    const { trial } = this;
    if (!trial) return "sound";
    const { failed, ended } = trial.own ?? trial.attempts;
    const usual = this.#usualShare(trial);
    const extra = failed - usual * ended;
    if (extra < Math.max(0.5, CLEAR_SHARE * (trial.own?.ended ?? trial.endedByNew))) return "sound";
    // The usual share is itself only measured, which adds to what chance can do.
    const measuredOn = Math.max(FEW_ATTEMPTS, this.baseline.ended + besideOf(trial).ended);
    const variance = ended * usual * (1 - usual) * (1 + ended / measuredOn);
    return extra >= Math.max(CLEAR_FAILURES, CLEAR_DEVIATIONS * Math.sqrt(variance)) ? "failing" : "doubtful";
  }

  reject(trial: Readonly<Trial>, lastCause: string | undefined): void {
    const { failed, ended } = trial.own ?? trial.attempts;
    const counts = `${Math.round(failed)} of ${Math.round(ended)}`;
    const usual = `${Math.round(100 * this.#usualShare(trial))}%`;
    const when = trial.withFirstWorker ? "the roll had gone past its first worker" : "the new workers had begun";
    const figures = trial.own
      ? `the new workers failed ${counts} attempts, against about ${usual} for the old ones`
      : `${counts} attempts failed once ${when}, against about ${usual} before`;
    const cause = lastCause ? `${figures}; last, ${lastCause}` : figures;
    const mayBeOthersFault = trial.ranBesideOld || (trial.sawCrashes && !trial.isRetry);
    const poolShare = !trial.own && mayBeOthersFault ? failed / ended : undefined;
    this.rejected = { revision: trial.revision, cause, poolShare };
    this.trial = undefined;
  }

  /** Counts the old workers' latest attempts, once `settleMs` have passed since the first call. */
  followRecheck(latest: Attempts, nowMs: number, settleMs: number): Recheck {
    const { sinceMs, attempts } = this.recheck ?? { sinceMs: nowMs + settleMs, attempts: NO_ATTEMPTS };
    this.recheck = { sinceMs, attempts: nowMs > sinceMs ? addAttempts(attempts, latest) : attempts };
    return this.recheck;
  }

  /** The old workers do not fail like that by themselves. */
  confirmRejection(): void {
    this.rejected &&= { ...this.rejected, poolShare: undefined };
  }

  /** The old workers fail just as much by themselves, so that is what is usual now. */
  acceptRecheckAsUsual(): void {
    this.baseline = this.recheck?.attempts ?? this.baseline;
  }

  /** Without the new workers, the failures have not fallen half way back to what seemed usual, or stay clearly above it. */
  get failsWithoutThem(): boolean {
    const poolShare = this.rejected?.poolShare;
    if (!this.recheck || poolShare === undefined) return false;
    const { failed, ended } = this.recheck.attempts;
    const usual = this.#baselineShare;
    const expected = ended * usual;
    const halfWay = (ended * poolShare + expected) / 2;
    // At least double, since in a fast pool a slight drift is more than chance explains.
    const clearlyAbove = expected + Math.max(expected, CLEAR_DEVIATIONS * Math.sqrt(expected * (1 - usual)));
    return failed >= Math.max(CLEAR_FAILURES, Math.min(halfWay, clearlyAbove));
  }

  get #baselineShare(): number {
    return expectedShare(this.baseline);
  }

  /** Bad tasks, or a service that is down, make the old workers fail as well, which is not held against the new. */
  #usualShare(trial: Readonly<Trial>): number {
    const beside = besideOf(trial);
    return Math.max(expectedShare(addAttempts(this.baseline, beside)), beside.failed / (beside.ended + 1));
  }
}

function expectedShare({ failed, ended }: Attempts): number {
  return (failed + 0.5) / (Math.max(FEW_ATTEMPTS, ended) + 1);
}

/** The old workers' attempts during a trial. Where the source does not tell them apart, those that were mostly theirs. */
function besideOf({ attempts, own, withFirstWorker }: Readonly<Trial>): Attempts {
  if (!own) return withFirstWorker ?? NO_ATTEMPTS;
  const failed = Math.max(0, attempts.failed - own.failed);
  return { failed, ended: Math.max(failed, attempts.ended - own.ended) };
}
