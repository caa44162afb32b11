import type { Plan } from "../../model/plan.js";
import { Nodes } from "../nodes.js";
import { Gatekeeper } from "../steps/gate.js";
import { type Instant, unwitnessedMs } from "../time.js";
import { Ledger } from "./ledger.js";
import { STATE_VERSION, type StoredPool, type StoredState, type StoredWorker } from "./stored-state.js";
import { TrackedPool } from "./tracked-pool.js";
import { TrackedWorker } from "./tracked-worker.js";

/** Unspent kill budget fades over this time, so that months of savings cannot be spent in one night. */
const BUDGET_MEMORY_MS = 7 * 24 * 3_600_000;

/** What the scaler carries from one iteration to the next. It is made anew when another daemon has led in between. */
export class Memory {
  readonly ledger: Ledger;
  readonly pools = new Map<string, TrackedPool>();
  readonly nodes = new Nodes();
  readonly gatekeeper: Gatekeeper;
  paused: boolean;
  /** Work that force kills may still waste. */
  killBudgetMs: number;
  /** The last iteration's plan, if it made one. */
  plan: Plan | undefined;
  /** In a dry run, the actions of the last plan. */
  actionsTold = "";

  /** Something has changed that must be stored before it is acted on. */
  dirty: boolean;
  savedAtMs = Number.NEGATIVE_INFINITY;
  /** Steady time less monotonic time. */
  readonly clockOffsetMs: number;
  #budgetAtMs: number;

  constructor(stored: StoredState | undefined, wallMs: number, monotonicMs: number) {
    const nowMs = stored ? stored.savedAt.steadyMs + unwitnessedMs(stored.savedAt.wallMs, wallMs) : wallMs;
    this.clockOffsetMs = nowMs - monotonicMs;
    this.dirty = !stored;
    this.ledger = new Ledger(stored?.ended);
    this.paused = stored?.paused ?? false;
    this.killBudgetMs = stored?.killBudgetMs ?? 0;
    this.#budgetAtMs = nowMs;
    for (const pool of stored?.pools ?? []) {
      this.pools.set(pool.name, new TrackedPool(pool.name, pool));
      this.ledger.expect(pool.name, pool.otherWorkers);
    }
    for (const worker of stored?.workers ?? []) {
      this.pool(worker.pool);
      this.ledger.add(TrackedWorker.restore(worker, nowMs));
    }
    // A restart is no reason to switch workers, least of all before rates have been measured again.
    const hadWorkers = stored?.workers.length || stored?.pools.some(({ otherWorkers }) => otherWorkers > 0);
    this.gatekeeper = new Gatekeeper(hadWorkers ? nowMs : undefined);
  }

  toStored({ nowMs, wallMs }: Instant): StoredState {
    const pools: StoredPool[] = [];
    const workers: StoredWorker[] = [];
    for (const pool of this.pools.values()) {
      let otherWorkers = this.ledger.unaccounted(pool.name);
      for (const worker of this.ledger.of(pool.name)) {
        const stored = worker.toStored();
        if (stored) workers.push(stored);
        else if (worker.phase !== "reserved") otherWorkers++;
      }
      pools.push(pool.toStored(otherWorkers));
    }
    const { paused, killBudgetMs } = this;
    const savedAt = { steadyMs: nowMs, wallMs };
    return { version: STATE_VERSION, savedAt, paused, killBudgetMs, pools, workers, ended: this.ledger.ended };
  }

  pool(name: string): TrackedPool {
    const known = this.pools.get(name);
    if (known) return known;
    const pool = new TrackedPool(name);
    this.pools.set(name, pool);
    return pool;
  }

  /** It has a folder, or workers. */
  isPresent(pool: TrackedPool): boolean {
    return pool.defined || this.ledger.of(pool.name).length > 0;
  }

  isPaused(pool: TrackedPool): boolean {
    return this.paused || pool.controls.paused === true;
  }

  /** After an iteration that saw nothing: the evidence for orphans must be unbroken. */
  loseSight(): void {
    for (const pool of this.pools.values()) pool.orphanedSinceMs = undefined;
  }

  fadeKillBudget(nowMs: number): void {
    if (this.killBudgetMs > 0) this.killBudgetMs *= Math.exp((this.#budgetAtMs - nowMs) / BUDGET_MEMORY_MS);
    this.#budgetAtMs = nowMs;
  }
}
