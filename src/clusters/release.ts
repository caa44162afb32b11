import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { counted } from "../model/format.js";
import { messageOf } from "../model/problems.js";
import { type Cluster, type ClusterWorker, hasEnded } from "../ports/cluster.js";
import type { PoolSpec, Template } from "../ports/pool-spec.js";
import type { PoolRelease, ReleaseRequest } from "./backend.js";

const WRITES_AT_ONCE = 8;

/** How far a restored job has come. */
export interface Replacements {
  readonly missing: number;
  /** The cluster waits for room, which our workers may hold. */
  readonly lackRoom: boolean;
  /** For each instance that a hand-over has stopped, perhaps without a pill if it was cut off: what ends it. */
  readonly detached: readonly (() => Promise<void>)[];
}

/** An adopted job whose count is back. */
export interface Restored {
  readonly count: number;
  replacements(): Promise<Replacements>;
}

/** A back end's part in a release. */
export interface Releaser {
  readonly cluster: Cluster;
  readonly maxDurationMs: number;
  /** What the cluster calls one copy of a job. */
  readonly instance: string;
  /** Raises the job's count to `count`. Nothing if the job is gone. */
  restore(template: Template, count: number, pool: PoolSpec): Promise<Restored | undefined>;
  close(): void;
}

export const isOverdue = (pilledAtMs: number | undefined, maxDurationMs: number): boolean =>
  pilledAtMs !== undefined && Date.now() - pilledAtMs > maxDurationMs;

/** Hands pools back to a cluster. It keeps nothing, so running it again goes on where it was. No scaler may run them. */
export class Release implements PoolRelease {
  readonly #releaser: Releaser;
  readonly #request: ReleaseRequest;
  readonly #restored = new Map<string, Restored>();
  /** The cluster's record of a pill lags. */
  readonly #pilledAtMs = new Map<string, number>();
  readonly #reported = new Map<string, string>();

  constructor(releaser: Releaser, request: ReleaseRequest) {
    this.#releaser = releaser;
    this.#request = request;
  }

  async workers(): Promise<ClusterWorker[]> {
    const { pools, all } = this.#request;
    return (await this.#releaser.cluster.read([])).workers.filter(({ pool }) => all || pools.has(pool));
  }

  async run(): Promise<number> {
    for (const pool of this.#request.pools.values()) if (pool) await this.#restore(pool);
    const known = new Map((await this.workers()).map(({ id, pool }) => [id, pool]));
    // A daemon that was killed may have left its requests for nodes.
    if (this.#request.all) await this.#releaser.cluster.reportUnmet?.([]);
    const unfinished = new Set([...this.#restored.keys(), ...known.values()]);
    while (unfinished.size > 0) {
      await sleep(this.#request.intervalMs);
      const workers = await this.workers();
      const newcomer = workers.find(({ id }) => !known.has(id));
      if (newcomer) {
        throw new Error(
          `a daemon still starts workers of ${newcomer.pool}: stop it, or take the pool from its pools.dir`,
        );
      }
      for (const pool of unfinished) {
        const own = workers.filter((worker) => worker.pool === pool);
        if ((await this.#step(pool, own)) === 0) unfinished.delete(pool);
      }
    }
    return known.size;
  }

  async close(): Promise<void> {
    this.#releaser.close();
    await this.#releaser.cluster.close();
  }

  async #restore(pool: PoolSpec): Promise<void> {
    const { name, template } = pool;
    if (template?.adoptedCount === undefined) return;
    const restored = await this.#releaser.restore(template, template.adoptedCount, pool);
    if (restored) this.#restored.set(name, restored);
    const outcome = restored ? `is ${restored.count} again` : "cannot be restored, because the job is gone";
    this.#request.onProgress(name, `the count of the job "${template.job}" ${outcome}`);
  }

  /** Gives the count of what is left. A write that fails is reported, and tried again in the next step. */
  async #step(pool: string, workers: readonly ClusterWorker[]): Promise<number> {
    const { missing = 0, lackRoom, detached = [] } = (await this.#restored.get(pool)?.replacements()) ?? {};
    const serving = workers.filter((worker) => worker.phase === "running" && this.#pillTimeMs(worker) === undefined);
    const makesRoom = lackRoom && serving.length === workers.length + detached.length;
    const kept = new Set(serving.slice(0, Math.min(missing, serving.length - (makesRoom ? 1 : 0))));
    const leaving = [
      ...workers.filter((worker) => !kept.has(worker)).map((worker) => () => this.#end(worker)),
      ...detached,
    ];
    const notes = new Set([`${counted(leaving.length, "worker")} leaving`]);
    if (kept.size > 0)
      notes.add(`${kept.size} at work until the job has ${counted(missing, `more ${this.#releaser.instance}`)}`);
    await pLimit(WRITES_AT_ONCE).map(leaving, (end) => end().catch((error) => notes.add(messageOf(error))));
    const [left, text] = [leaving.length + kept.size, [...notes].join("; ")];
    if (left > 0 && this.#reported.get(pool) !== text) this.#request.onProgress(pool, text);
    this.#reported.set(pool, text);
    return left;
  }

  async #end(worker: ClusterWorker): Promise<void> {
    const { cluster, maxDurationMs } = this.#releaser;
    const pilledAtMs = this.#pillTimeMs(worker);
    if (hasEnded(worker)) {
      await cluster.remove(worker.id);
    } else if (isOverdue(pilledAtMs, maxDurationMs)) {
      await cluster.kill(worker.id);
    } else if (pilledAtMs === undefined && (worker.phase === "waiting" || worker.phase === "running")) {
      await cluster.pill(worker.id);
      this.#pilledAtMs.set(worker.id, Date.now());
    }
  }

  #pillTimeMs({ id, pilledAtMs }: ClusterWorker): number | undefined {
    return pilledAtMs ?? this.#pilledAtMs.get(id);
  }
}
