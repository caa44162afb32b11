import type { QueueFigures } from "../../ports/queues.js";
import type { StoredArrivals } from "../state/stored-state.js";
import { Arrivals } from "./arrivals.js";
import { OldestWait } from "./oldest-wait.js";
import type { Progress } from "./progress.js";

interface PoolTraits {
  readonly sizing: { readonly maxWaitMs?: number | undefined };
  readonly estimates: { readonly counts: boolean };
  readonly taskTimeMs: number;
}

/** A queue without counters shows only how its length changes, so the tasks that were worked off are added to that. */
function arrivedIn({ published, completed, busyMs }: Progress, { estimates, taskTimeMs }: PoolTraits): number {
  return estimates.counts ? published : Math.max(0, published - completed + busyMs / taskTimeMs);
}

/** How long a pool's tasks wait, and what its wait target needs to know of their arrivals. */
export class WaitTimes {
  /** The age of the oldest ready task; 0 when none is ready. */
  oldestMs = 0;
  /** The queue does not give that age, so it is worked out from the arrivals. */
  isEstimate = false;
  /** How old the queue's figures may be. */
  lagMs = 0;
  /** Followed only for a pool with a wait target. */
  arrivals: Arrivals | undefined;

  readonly #estimate = new OldestWait();

  constructor(stored?: StoredArrivals) {
    this.arrivals = stored && new Arrivals(stored);
  }

  observe(figures: QueueFigures, progress: Progress | undefined, pool: PoolTraits, nowMs: number): void {
    const { ready, oldestReadyMs, lagMs = 0 } = figures;
    const elapsedMs = progress?.elapsedMs ?? 0;
    const arrived = progress ? arrivedIn(progress, pool) : 0;
    this.#estimate.observe(ready, arrived, nowMs - elapsedMs, nowMs);
    this.isEstimate = ready > 0 && oldestReadyMs === undefined;
    this.oldestMs = ready === 0 ? 0 : Math.max(0, Math.round(oldestReadyMs ?? this.#estimate.ageMs(nowMs)));
    this.lagMs = lagMs;
    const { maxWaitMs } = pool.sizing;
    this.arrivals = maxWaitMs !== undefined ? (this.arrivals ?? new Arrivals()) : undefined;
    if (progress && maxWaitMs !== undefined) this.arrivals?.add(arrived, elapsedMs, nowMs, maxWaitMs);
  }
}
