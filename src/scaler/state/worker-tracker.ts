import type { ClusterWorker } from "../../ports/cluster.js";
import type { Ending } from "../../ports/queues.js";
import type { WorkerEnding } from "../api.js";
import type { Instant } from "../time.js";
import { type TrackedWorker, WorkerRecord } from "./tracked-worker.js";

/** A read may be stale or incomplete, but what this many in a row agree on is true. */
export const READS_UNTIL_SURE = 5;
/** How many reads a list may take to show a worker that was submitted, or to drop one that has ended. */
const READS_OF_LAG = 12;

export interface Ended {
  readonly worker: TrackedWorker;
  readonly ending: WorkerEnding;
  /** The cluster says so, or we ended it. Otherwise it has only gone from the list, and may turn up again. */
  readonly isCertain: boolean;
}

/** How one read of the cluster differs from what we knew. */
export interface ReadChanges {
  /** Workers that we did not know of. */
  readonly adopted: TrackedWorker[];
  /** Workers whose start seemed to have failed. */
  readonly accepted: TrackedWorker[];
  readonly ended: Ended[];
}

const NO_WORKERS: readonly TrackedWorker[] = [];

/** Our workers, as the cluster's list shows them, corrected for our own actions that the list may not show yet. */
export class WorkerTracker {
  /** Counts changes that may give a pool room, or take it away. */
  changes = 0;
  /** Ids of jobs that have ended and are still to be deleted. */
  readonly toRemove = new Set<string>();

  readonly #byId = new Map<string, TrackedWorker>();
  readonly #byPool = new Map<string, TrackedWorker[]>();
  /** By id, the last read that listed a worker as ended. */
  readonly #ended = new Map<string, number>();
  readonly #unaccounted = new Map<string, { workers: number; indexes: readonly number[] }>();
  #read = 0;

  constructor(ended: readonly string[] = []) {
    for (const id of ended) this.#ended.set(id, 0);
  }

  /** Ids of the workers that have ended lately. */
  get ended(): string[] {
    return [...this.#ended.keys()];
  }

  get(id: string): TrackedWorker | undefined {
    return this.#byId.get(id);
  }

  all(): Iterable<TrackedWorker> {
    return this.#byId.values();
  }

  /** Oldest first. */
  of(pool: string): readonly TrackedWorker[] {
    return this.#byPool.get(pool) ?? NO_WORKERS;
  }

  /** Workers that the last daemon had and no read has shown yet. They count towards every limit until we are sure. */
  unaccounted(pool: string): number {
    return this.#unaccounted.get(pool)?.workers ?? 0;
  }

  /** The indexes that those workers may hold. */
  unaccountedIndexes(pool: string): readonly number[] {
    return this.#unaccounted.get(pool)?.indexes ?? [];
  }

  /** The indexes that no worker of the pool holds or may hold, lowest first. */
  *freeIndexes(pool: string): Generator<number, never> {
    const held = new Set([...this.of(pool).map(({ index }) => index), ...this.unaccountedIndexes(pool)]);
    for (let index = 0; ; index++) if (!held.has(index)) yield index;
  }

  expect(pool: string, workers: number, indexes = this.unaccountedIndexes(pool)): void {
    if (workers > 0) this.#unaccounted.set(pool, { workers, indexes });
    else this.#unaccounted.delete(pool);
  }

  add(worker: TrackedWorker): void {
    this.#byId.set(worker.id, worker);
    const siblings = this.#byPool.get(worker.pool);
    if (siblings) siblings.push(worker);
    else this.#byPool.set(worker.pool, [worker]);
    this.changes++;
  }

  forget(worker: TrackedWorker): void {
    if (!this.#byId.delete(worker.id)) return;
    const siblings = this.#byPool.get(worker.pool) ?? [];
    siblings.splice(siblings.indexOf(worker), 1);
    if (siblings.length === 0) this.#byPool.delete(worker.pool);
    this.changes++;
  }

  /** The cluster has deleted the job. */
  removed(id: string): void {
    this.toRemove.delete(id);
    this.#byId.get(id)?.markRemoved();
  }

  /** Takes in one read of the cluster. */
  reconcile(listed: readonly ClusterWorker[], instant: Instant): ReadChanges {
    const changes: ReadChanges = { adopted: [], accepted: [], ended: [] };
    this.#read++;
    for (const entry of listed) {
      const worker = this.#byId.get(entry.id) ?? this.#adopt(entry, instant, changes);
      if (!worker) continue;
      if (worker.isUnconfirmed) changes.accepted.push(worker);
      worker.markListed(entry, this.#read, instant);
      const ending = endingOf(entry);
      if (!ending) continue;
      this.forget(worker);
      this.#markEnded(worker.id);
      changes.ended.push({ worker, ending: worker.endingBy(ending), isCertain: true });
    }
    for (const worker of this.#byId.values()) if (worker.lastRead !== this.#read) this.#miss(worker, changes);
    for (const [id, read] of this.#ended) {
      if (this.#read - read <= READS_OF_LAG) break;
      this.#ended.delete(id);
    }
    if (this.#read === READS_UNTIL_SURE) this.#unaccounted.clear();
    return changes;
  }

  #adopt(entry: ClusterWorker, { nowMs }: Instant, changes: ReadChanges): TrackedWorker | undefined {
    if (this.#ended.has(entry.id)) {
      if (endingOf(entry)) this.#markEnded(entry.id);
      return undefined;
    }
    const worker = WorkerRecord.adopt(entry, nowMs);
    this.add(worker);
    this.expect(worker.pool, this.unaccounted(worker.pool) - 1);
    changes.adopted.push(worker);
    return worker;
  }

  #miss(worker: TrackedWorker, changes: ReadChanges): void {
    if (worker.phase === "reserved" || (worker.isUnconfirmed && !worker.isLeaving)) return;
    const wasListed = worker.lastRead > 0;
    const isCertain = worker.kill?.sent === true || worker.removed;
    const readsUntilGone = wasListed ? (isCertain ? 1 : READS_UNTIL_SURE) : READS_OF_LAG;
    worker.markUnlisted();
    if (worker.missedReads < readsUntilGone) return;
    this.forget(worker);
    // Unless we ended it, it is adopted should it turn up after all.
    if (isCertain) this.#ended.set(worker.id, this.#read);
    changes.ended.push({ worker, ending: worker.endingBy(worker.isLeaving ? "exited" : "lost"), isCertain });
  }

  /** A worker never comes back from its end, so a later list that shows it alive is stale and is ignored. */
  #markEnded(id: string): void {
    this.toRemove.add(id);
    this.#ended.delete(id);
    this.#ended.set(id, this.#read);
  }
}

function endingOf({ phase }: ClusterWorker): Ending | undefined {
  return phase === "exited" || phase === "failed" || phase === "lost" ? phase : undefined;
}
