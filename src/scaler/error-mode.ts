import type { ScalerSettings } from "./settings.js";
import type { StoredErrorMode } from "./state.js";

const FAILURES_UNTIL_ERROR_MODE = 3;
/** The wait between probes doubles up to this many times the first. */
const MAX_BACKOFF_FACTOR = 16;

/** How long a worker that takes tasks must last to count as sound. */
export function provingTimeMs({ scaleAfterMs, intervalMs }: ScalerSettings): number {
  return Math.max(scaleAfterMs, 3 * intervalMs);
}

/** Step 2: turns on when a pool's workers keep failing, and off when a probe worker stays up. */
export class ErrorMode {
  /** Set while it is on. */
  on: StoredErrorMode | undefined;
  /** Only a worker that began after this shows that the pool is sound. */
  lastFailureAtMs = Number.NEGATIVE_INFINITY;
  #streak = 0;

  constructor(stored?: StoredErrorMode) {
    this.on = stored && { ...stored };
    if (stored) this.lastFailureAtMs = stored.sinceMs;
  }

  get isSuspect(): boolean {
    return this.on !== undefined || this.#streak > 0;
  }

  /** Says whether this failure turned it on. */
  fail(cause: string, revision: string, nowMs: number, settings: ScalerSettings): boolean {
    const firstWaitMs = provingTimeMs(settings);
    this.lastFailureAtMs = nowMs;
    if (this.on) {
      this.on.cause = cause;
      this.on.nextProbeAtMs = nowMs + firstWaitMs * Math.min(2 ** this.on.probes, MAX_BACKOFF_FACTOR);
      return false;
    }
    if (++this.#streak < FAILURES_UNTIL_ERROR_MODE) return false;
    this.on = { cause, revision, sinceMs: nowMs, probes: 0, nextProbeAtMs: nowMs + firstWaitMs };
    return true;
  }

  clear(): void {
    this.on = undefined;
    this.#streak = 0;
  }
}
