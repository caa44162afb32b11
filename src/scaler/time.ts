import type { ScalerSettings } from "./settings.js";

/** One reading of the clock. `nowMs` is steady: it never jumps, and goes on from where the last daemon left it. */
export interface Instant {
  readonly nowMs: number;
  readonly wallMs: number;
}

/** Long enough for a restart or a takeover. */
const MAX_CREDITED_DOWNTIME_MS = 2 * 60_000;

/**
 * How much of the time since an earlier wall time counts as having passed. A daemon that was not running cannot tell
 * a long outage from a jump of the clock, and a jump must not end the wait of every pill at once.
 */
export function creditedDowntimeMs(fromWallMs: number, toWallMs: number): number {
  return Math.min(Math.max(0, toWallMs - fromWallMs), MAX_CREDITED_DOWNTIME_MS);
}

/** How long a worker that takes tasks must last to count as sound. The scaler's other waits are multiples of it. */
export function provingTimeMs({ scaleAfterMs, intervalMs }: ScalerSettings): number {
  return Math.max(scaleAfterMs, 3 * intervalMs);
}

/** How long a failure is held against a node or a pool, and how long a probe waits for room. */
export function longWaitMs(settings: ScalerSettings): number {
  return 10 * provingTimeMs(settings);
}
