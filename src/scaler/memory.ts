import type { Node } from "../model/snapshot.js";
import { Ledger } from "./ledger.js";
import { STATE_VERSION, type StoredState } from "./state.js";
import { TrackedPool } from "./tracked-pool.js";
import { TrackedWorker } from "./tracked-worker.js";

/** Unspent kill budget fades over this time, so that months of savings cannot be spent in one night. */
const BUDGET_MEMORY_MS = 7 * 24 * 3_600_000;

/** One reading of the clock. `nowMs` is steady: it never jumps, and goes on from where the last daemon left it. */
export interface Instant {
  readonly nowMs: number;
  readonly wallMs: number;
}

/** What the scaler carries from one iteration to the next. */
export class Memory {
  readonly ledger = new Ledger();
  readonly pools = new Map<string, TrackedPool>();
  /** The nodes that we may use or have workers on, with headroom taken off. */
  nodes: readonly Node[] = [];
  paused: boolean;
  killBudgetMs: number;
  /** Something has changed that must be stored before it is acted on. */
  dirty = false;
  /** Steady time less monotonic time. */
  readonly clockOffsetMs: number;

  constructor(stored: StoredState | undefined, wallMs: number, monotonicMs: number) {
    const nowMs = stored ? stored.savedAt.steadyMs + Math.max(0, wallMs - stored.savedAt.wallMs) : wallMs;
    this.clockOffsetMs = nowMs - monotonicMs;
    this.paused = stored?.paused ?? false;
    this.killBudgetMs = stored?.killBudgetMs ?? 0;
    for (const pool of stored?.pools ?? []) this.pools.set(pool.name, new TrackedPool(pool.name, nowMs, pool));
    for (const worker of stored?.workers ?? []) this.ledger.add(TrackedWorker.restore(worker, nowMs));
  }

  toStored({ nowMs, wallMs }: Instant): StoredState {
    const workers = [];
    for (const worker of this.ledger.all()) {
      const stored = worker.toStored();
      if (stored) workers.push(stored);
    }
    return {
      version: STATE_VERSION,
      savedAt: { steadyMs: nowMs, wallMs },
      paused: this.paused,
      killBudgetMs: this.killBudgetMs,
      pools: Array.from(this.pools.values(), (pool) => pool.toStored()),
      workers,
    };
  }

  pool(name: string, nowMs: number): TrackedPool {
    const known = this.pools.get(name);
    if (known) return known;
    const pool = new TrackedPool(name, nowMs);
    this.pools.set(name, pool);
    return pool;
  }

  isPaused(pool: TrackedPool): boolean {
    return this.paused || pool.controls.paused === true;
  }

  /** Force kills may waste `fraction` of the work done. */
  earnKillBudget(workMs: number, elapsedMs: number, fraction: number): void {
    if (!Number.isFinite(fraction)) return;
    if (this.killBudgetMs > 0) this.killBudgetMs *= Math.exp(-elapsedMs / BUDGET_MEMORY_MS);
    this.killBudgetMs += workMs * fraction;
  }
}
