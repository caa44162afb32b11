import type { ClusterWorker, Ending } from "./ports.js";
import { TrackedWorker } from "./tracked-worker.js";

/** A listed worker that is then absent from this many reads in a row is gone. One read may be incomplete. */
const READS_UNTIL_GONE = 3;
/** A submitted worker may take this many reads to be listed. */
const READS_UNTIL_LISTED = 12;
/** A stale list may still show a worker for this many reads after it has ended. */
const READS_OF_AFTERLIFE = 12;

export interface Ended {
  readonly worker: TrackedWorker;
  readonly ending: Ending;
}

/** Our workers, as the cluster's list shows them, corrected for our own actions that the list may not show yet. */
export class Ledger {
  /** Counts changes that may give a pool room, or take it away. */
  changes = 0;
  /** Ids of jobs that have ended and are still to be deleted. */
  readonly toRemove = new Set<string>();

  readonly #byId = new Map<string, TrackedWorker>();
  readonly #byPool = new Map<string, TrackedWorker[]>();
  /** By id, the read in which a worker ended. */
  readonly #ended = new Map<string, number>();
  #read = 0;

  get(id: string): TrackedWorker | undefined {
    return this.#byId.get(id);
  }

  all(): Iterable<TrackedWorker> {
    return this.#byId.values();
  }

  of(pool: string): readonly TrackedWorker[] {
    return this.#byPool.get(pool) ?? [];
  }

  /** The pools that have workers. */
  pools(): Iterable<string> {
    return this.#byPool.keys();
  }

  add(worker: TrackedWorker): TrackedWorker {
    this.#byId.set(worker.id, worker);
    const siblings = this.#byPool.get(worker.pool);
    if (siblings) siblings.push(worker);
    else this.#byPool.set(worker.pool, [worker]);
    this.changes++;
    return worker;
  }

  forget(worker: TrackedWorker): void {
    if (!this.#byId.delete(worker.id)) return;
    const siblings = this.#byPool.get(worker.pool) ?? [];
    siblings.splice(siblings.indexOf(worker), 1);
    if (siblings.length === 0) this.#byPool.delete(worker.pool);
    this.changes++;
  }

  /** Takes in one read of the cluster, and gives the workers that have ended since the last. */
  reconcile(listed: readonly ClusterWorker[], nowMs: number, wallMs: number): Ended[] {
    const ended: Ended[] = [];
    this.#read++;
    let seen = 0;
    for (const entry of listed) {
      const worker = this.#byId.get(entry.id) ?? this.#adopt(entry, nowMs);
      if (!worker) continue;
      worker.lastRead = this.#read;
      update(worker, entry, nowMs, wallMs);
      if (worker.hasEnded) ended.push(this.#end(worker, entry.phase as Ending));
      else seen++;
    }
    if (seen !== this.#byId.size) ended.push(...this.#endUnlisted());
    for (const [id, read] of this.#ended) {
      if (this.#read - read <= READS_OF_AFTERLIFE) break;
      this.#ended.delete(id);
    }
    return ended;
  }

  #adopt(entry: ClusterWorker, nowMs: number): TrackedWorker | undefined {
    const worker = new TrackedWorker(entry, entry.phase, nowMs);
    if (!this.#ended.has(entry.id)) return this.add(worker);
    if (worker.hasEnded) {
      this.toRemove.add(entry.id);
      this.#remember(entry.id);
    }
    return undefined;
  }

  #endUnlisted(): Ended[] {
    const ended: Ended[] = [];
    for (const worker of this.#byId.values()) {
      if (worker.lastRead === this.#read || worker.phase === "reserved") continue;
      const neverListed = worker.lastRead === 0;
      if (worker.phase === "asked" && worker.acceptedAtMs === undefined && !worker.isLeaving) continue;
      const expected = !neverListed && (worker.kill?.sent || worker.drained || worker.phase === "stopping");
      if (!expected && ++worker.missedReads < (neverListed ? READS_UNTIL_LISTED : READS_UNTIL_GONE)) continue;
      // Not remembered as ended: should it turn up after all, it is adopted.
      this.forget(worker);
      ended.push({ worker, ending: worker.kill ? "killed" : worker.isLeaving ? "exited" : "lost" });
    }
    return ended;
  }

  #end(worker: TrackedWorker, ending: Ending): Ended {
    this.forget(worker);
    this.toRemove.add(worker.id);
    this.#remember(worker.id);
    return { worker, ending: worker.kill ? "killed" : ending };
  }

  #remember(id: string): void {
    this.#ended.delete(id);
    this.#ended.set(id, this.#read);
  }
}

function update(worker: TrackedWorker, entry: ClusterWorker, nowMs: number, wallMs: number): void {
  // A stale read can show an earlier phase; a process that has existed does not become a waiting job again.
  const wentBack = worker.runningSinceMs !== undefined && (entry.phase === "waiting" || entry.phase === "starting");
  if (!wentBack) worker.phase = entry.phase;
  worker.missedReads = 0;
  worker.shape = entry.shape;
  worker.detail = entry.detail;
  worker.fixed = entry.fixed ?? false;
  if (entry.phase === "running") worker.runningSinceMs ??= nowMs;
  if (entry.pilledAtMs !== undefined) {
    const atMs = nowMs - Math.max(0, wallMs - entry.pilledAtMs);
    worker.pill ??= { atMs, reason: "the cluster has a pill on record", sent: true };
    worker.pill.sent = true;
  }
}
