import { queuesOf } from "../../src/ports/pool-spec.js";
import { provingTimeMs } from "../../src/scaler/time.js";
import type { WorldNode, WorldPool } from "./job.js";
import { LONGEST_TASK_MS, showsFailures } from "./setup.js";
import type { FaultWorld } from "./world.js";

/** For readings to lag, and a decision to be carried out. */
export const REACTION_MS = 45_000;
/** A release has shown its fault once its first worker has failed this many tasks, after as many had succeeded before. */
export const CLEAR_FAILURES = 20;
/** In proving times: a release holds growth back until its first worker, which may wait for a long task, has proved it. */
const RELEASE_SETTLES_IN = 6;

/** What a pool has been through in a calm world. */
export class PoolHistory {
  revision = "v0";
  releasedAtMs = Number.NEGATIVE_INFINITY;
  hadBadRelease = false;
  /** The present release is bad and began beside sound old workers, with figures that can show it. */
  canBeJudged = false;
  shownAtMs: number | undefined;
  /** A release gets a second trial where the old workers are gone before its fault is clear. */
  hadSecondTrial = false;
  /** By node, since when the pool has had more tasks than workers while there was room for another. */
  readonly idleRoomSinceMs = new Map<WorldNode, number>();
  /** When no task of it was last ready. */
  emptyAtMs = Number.NEGATIVE_INFINITY;
  flaps = 0;
}

/** Tells the judges of a calm world which pools the scaler has a reason to hold. */
export class PoolHistories {
  readonly #byPool = new Map<WorldPool, PoolHistory>();

  constructor(private readonly world: FaultWorld) {}

  of(pool: WorldPool): PoolHistory {
    const history = this.#byPool.get(pool) ?? new PoolHistory();
    this.#byPool.set(pool, history);
    return history;
  }

  followReleases(): void {
    for (const pool of this.world.pools.values()) {
      const history = this.of(pool);
      if (pool.spec.launchRevision !== history.revision) this.#noteRelease(pool, history);
      // A release is proved by a worker that stays up, so its time begins again when the pool loses its turn.
      const isInterrupted = this.#isOnTrial(history) && this.world.workersOf(pool.spec.name).length === 0;
      if (isInterrupted && this.world.figuresOf(queuesOf(pool.spec)).ready > 0) history.releasedAtMs = this.world.nowMs;
    }
  }

  /** It has had no bad release, no recent one, and no task that ends its worker. */
  isUntroubled(pool: WorldPool): boolean {
    const history = this.of(pool);
    return !history.hadBadRelease && !this.#isOnTrial(history) && this.world.tasks.poisonIn(queuesOf(pool.spec)) === 0;
  }

  /** It is untroubled, and has fewer workers than its ready tasks alone could keep busy. */
  couldUseAnother(pool: WorldPool): boolean {
    const { name, max, concurrency, cap = Number.POSITIVE_INFINITY } = pool.spec;
    const [first = 0, ...lower] = queuesOf(pool.spec).map((queue) => this.world.figuresOf([queue]).ready);
    const runnable = lower.reduce((total, ready) => total + ready, Math.min(cap, first));
    const couldUse = Math.min(max, Math.ceil(runnable / concurrency));
    return couldUse > 0 && this.isUntroubled(pool) && this.world.workersOf(name).length < couldUse;
  }

  #isOnTrial({ releasedAtMs }: PoolHistory): boolean {
    const { nowMs, setup } = this.world;
    return nowMs - releasedAtMs < RELEASE_SETTLES_IN * provingTimeMs(setup.settings) + LONGEST_TASK_MS;
  }

  #noteRelease({ spec, badRelease }: WorldPool, history: PoolHistory): void {
    const { world } = this;
    const { completed, ready } = world.figuresOf(queuesOf(spec));
    const hasOldWorkers = world.workersOf(spec.name).filter(({ alive, pilled }) => alive && !pilled).length > 1;
    const hasBaseline = !history.hadBadRelease && completed >= CLEAR_FAILURES && ready >= CLEAR_FAILURES;
    history.canBeJudged = badRelease === "fails" && showsFailures(world.setup) && hasOldWorkers && hasBaseline;
    history.hadBadRelease ||= badRelease !== undefined;
    history.revision = spec.launchRevision;
    history.releasedAtMs = world.nowMs;
    history.shownAtMs = undefined;
    history.hadSecondTrial = false;
  }
}
