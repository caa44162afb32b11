import { type Attempts, addAttempts, NO_ATTEMPTS } from "../estimates/task-results.js";
import type { StoredRollout } from "./stored-state.js";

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

/** The comparison of a new release with the one before it. */
export interface Trial {
  readonly revision: string;
  /** When its first worker was seen running. */
  sinceMs: number | undefined;
  /** The whole pool's attempts since then. */
  attempts: Attempts;
  /** How many of those the new workers made, judging by their number. */
  endedByNew: number;
  /** The new workers' own attempts, where the source counts them for each worker. */
  own: Attempts | undefined;
  /** Old workers made some of `attempts`. */
  ranBesideOld: boolean;
  /** Workers crashed meanwhile, so some of `attempts` may only have been cut short by a bad task. */
  sawCrashes: boolean;
  /** An earlier trial of this release ended in doubt. */
  readonly isRetry: boolean;
  /** The pool may have more than one worker of it. */
  isProved: boolean;
}

/** Judges a pool's new release by whether its tasks fail more than they used to. */
export class Rollout {
  /** From before the release. */
  baseline: Attempts;
  trial: Trial | undefined;
  /** A release that failed its trial. It gets no worker until it is changed, or an operator clears this. */
  rejected: Rejection | undefined;
  /** The old workers' attempts since a rejected release's workers have gone. */
  recheck: { readonly sinceMs: number; attempts: Attempts } | undefined;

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
    this.trial = {
      revision,
      sinceMs: undefined,
      attempts: NO_ATTEMPTS,
      endedByNew: 0,
      ranBesideOld: false,
      sawCrashes: false,
      isRetry,
      own: undefined,
      isProved: false,
    };
  }

  get verdict(): Verdict {
    const { trial } = this;
    if (!trial) return "sound";
    const { failed, ended } = trial.own ?? trial.attempts;
    const usual = this.#usualShare(trial);
    const extra = failed - usual * ended;
    if (extra < Math.max(0.5, CLEAR_SHARE * (trial.own?.ended ?? trial.endedByNew))) return "sound";
    // The usual share is itself only measured, which adds to what chance can do.
    const variance = ended * usual * (1 - usual) * (1 + ended / Math.max(FEW_ATTEMPTS, this.baseline.ended));
    return extra >= Math.max(CLEAR_FAILURES, CLEAR_DEVIATIONS * Math.sqrt(variance)) ? "failing" : "doubtful";
  }

  reject(trial: Trial, lastCause: string | undefined): void {
    const { failed, ended } = trial.own ?? trial.attempts;
    const counts = `${Math.round(failed)} of ${Math.round(ended)}`;
    const usual = `${Math.round(100 * this.#usualShare(trial))}%`;
    const figures = trial.own
      ? `the new workers failed ${counts} attempts, against about ${usual} for the old ones`
      : `${counts} attempts failed once the new workers had begun, against about ${usual} before`;
    const cause = lastCause ? `${figures}; last, ${lastCause}` : figures;
    const isInDoubt = trial.ranBesideOld || (trial.sawCrashes && !trial.isRetry);
    const poolShare = !trial.own && isInDoubt ? failed / ended : undefined;
    this.rejected = { revision: trial.revision, cause, poolShare };
    this.trial = undefined;
  }

  /** Without the new workers, the failures have not fallen even half way back to what was usual. */
  get failsWithoutThem(): boolean {
    const poolShare = this.rejected?.poolShare;
    if (!this.recheck || poolShare === undefined) return false;
    const { failed, ended } = this.recheck.attempts;
    return failed >= Math.max(CLEAR_FAILURES, (ended * (poolShare + this.#baselineShare)) / 2);
  }

  get #baselineShare(): number {
    return (this.baseline.failed + 0.5) / (Math.max(FEW_ATTEMPTS, this.baseline.ended) + 1);
  }

  /** Bad tasks, or a service that is down, make the old workers fail as well, which is not held against the new. */
  #usualShare({ attempts, own }: Trial): number {
    const before = this.#baselineShare;
    if (!own) return before;
    const failed = Math.max(0, attempts.failed - own.failed);
    const ended = Math.max(failed, attempts.ended - own.ended);
    return Math.max(before, ended === 0 ? 0 : failed / (ended + 1));
  }
}
