import type { Outcome, Plan } from "../../model/plan.js";
import type { JobToYieldTo } from "../../model/snapshot.js";
import type { AboutWorker } from "../api.js";
import { Nodes } from "../nodes.js";
import { creditedDowntimeMs, type Instant } from "../time.js";
import type { BlockedJobRecord } from "./blocked-job.js";
import { GateState } from "./gate-state.js";
import { STATE_VERSION, type StoredPool, type StoredState, type StoredWorker } from "./stored-state.js";
import { PoolRecord, type TrackedPool } from "./tracked-pool.js";
import { type TrackedWorker, WorkerRecord } from "./tracked-worker.js";
import { WorkerTracker } from "./worker-tracker.js";

/** Unspent kill budget fades over this time, so that months of savings cannot be spent in one night. */
const BUDGET_FADE_MS = 7 * 24 * 3_600_000;

/** What the scaler carries from one iteration to the next. It is made anew when another daemon has led in between. */
export class ScalerState {
  readonly workers: WorkerTracker;
  readonly pools = new Map<string, TrackedPool>();
  readonly nodes = new Nodes();
  readonly gate: GateState;
  paused: boolean;
  /** Work that force kills may still waste. */
  killBudgetMs: number;
  /** The last iteration's plan, if it made one. */
  plan: Plan | undefined;
  /** By pool, from the last plan that was made. Kept only for a cluster that is told of unmet demand. */
  lastOutcomes: ReadonlyMap<string, Outcome> = new Map();
  /** By name, other owners' jobs that are or were blocked, and those that plans give way to now. */
  readonly blockedJobs = new Map<string, BlockedJobRecord>();
  yieldingTo: readonly JobToYieldTo[] | undefined;
  /** In a dry run, the actions of the last plan. */
  lastDryRunActions = "";

  /** Something has changed that must be stored before it is acted on. */
  dirty: boolean;
  savedAtMs = Number.NEGATIVE_INFINITY;
  /** Steady time less monotonic time. */
  readonly clockOffsetMs: number;
  #budgetAtMs: number;

  constructor(stored: StoredState | undefined, wallMs: number, monotonicMs: number) {
    const nowMs = stored ? stored.savedAt.steadyMs + creditedDowntimeMs(stored.savedAt.wallMs, wallMs) : wallMs;
    this.clockOffsetMs = nowMs - monotonicMs;
    this.dirty = !stored;
    this.workers = new WorkerTracker(stored?.ended);
    this.paused = stored?.paused ?? false;
    this.killBudgetMs = stored?.killBudgetMs ?? 0;
    this.#budgetAtMs = nowMs;
    for (const pool of stored?.pools ?? []) {
      this.pools.set(pool.name, new PoolRecord(pool.name, pool));
      this.workers.expect(pool.name, pool.otherWorkers, pool.otherIndexes);
    }
    for (const worker of stored?.workers ?? []) {
      this.pool(worker.pool);
      this.workers.add(WorkerRecord.restore(worker, nowMs));
    }
    // Rates are not stored, so a full plan straight after a restart would switch workers on poor figures.
    const hadWorkers = stored?.workers.length || stored?.pools.some(({ otherWorkers }) => otherWorkers > 0);
    this.gate = new GateState(hadWorkers ? nowMs : undefined);
  }

  toStored({ nowMs, wallMs }: Instant): StoredState {
    const pools: StoredPool[] = [];
    const workers: StoredWorker[] = [];
    for (const pool of this.pools.values()) {
      let otherWorkers = this.workers.unaccounted(pool.name);
      const otherIndexes = new Set(this.workers.unaccountedIndexes(pool.name));
      for (const worker of this.workers.of(pool.name)) {
        const stored = worker.toStored();
        if (stored) workers.push(stored);
        else if (worker.phase !== "reserved") otherWorkers++;
        if (!stored && worker.index !== undefined) otherIndexes.add(worker.index);
      }
      pools.push({ ...pool.toStored(), otherWorkers, otherIndexes: [...otherIndexes] });
    }
    const { paused, killBudgetMs } = this;
    const savedAt = { steadyMs: nowMs, wallMs };
    return { version: STATE_VERSION, savedAt, paused, killBudgetMs, pools, workers, ended: this.workers.ended };
  }

  pool(name: string): TrackedPool {
    const known = this.pools.get(name);
    if (known) return known;
    const pool = new PoolRecord(name);
    this.pools.set(name, pool);
    return pool;
  }

  /** It has a folder, or workers. */
  isPresent(pool: TrackedPool): boolean {
    return pool.defined || this.workers.of(pool.name).length > 0;
  }

  /** For events. */
  about({ id, pool, node }: TrackedWorker): AboutWorker {
    return { worker: id, pool, node, nodeName: this.nodes.nameOf(node) };
  }

  isPaused(pool: TrackedPool): boolean {
    return this.paused || pool.controls.paused === true;
  }

  /** Orphans are stopped only on unbroken evidence, so an iteration that saw nothing starts their wait again. */
  resetOrphanEvidence(): void {
    for (const pool of this.pools.values()) pool.resetOrphanEvidence();
  }

  fadeKillBudget(nowMs: number): void {
    if (this.killBudgetMs > 0) this.killBudgetMs *= Math.exp((this.#budgetAtMs - nowMs) / BUDGET_FADE_MS);
    this.#budgetAtMs = nowMs;
  }
}
