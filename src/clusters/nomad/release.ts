import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { counted } from "../../model/format.js";
import { messageOf } from "../../model/problems.js";
import type { PoolSpec } from "../../scaler/pool-spec.js";
import type { ClusterWorker } from "../../scaler/ports.js";
import { isLive, readObstacles } from "./allocations.js";
import { jobKey, NomadApi } from "./api.js";
import { NomadCluster, type NomadOptions } from "./cluster.js";
import { AdoptedJob, inStoppingOrder } from "./handover.js";
import { Signals } from "./signals.js";
import type { Source } from "./template.js";

const WRITES_AT_ONCE = 8;

export interface ReleaseOptions extends NomadOptions {
  readonly intervalMs: number;
  /** By name. Without a spec, only the pool's workers are known. */
  readonly pools: ReadonlyMap<string, PoolSpec | undefined>;
  /** Also the workers of pools that are not named. */
  readonly all: boolean;
  /** Called when a pool's progress changes. */
  onProgress(pool: string, text: string): void;
}

/** How far a restored job has come. */
interface Replacements {
  readonly missing: number;
  /** Nomad waits for room, which our workers may hold. */
  readonly lackRoom: boolean;
}

/** Hands pools back to Nomad. It keeps nothing, so running it again goes on where it was. No scaler may run them. */
export class Release {
  readonly #options: ReleaseOptions;
  readonly #api: NomadApi;
  readonly #cluster: NomadCluster;
  readonly #restored = new Map<string, { readonly job: AdoptedJob; readonly source: Source; readonly count: number }>();
  /** The cluster's record of a pill lags. */
  readonly #pilledAtMs = new Map<string, number>();
  readonly #reported = new Map<string, string>();

  constructor(options: ReleaseOptions) {
    this.#options = options;
    this.#api = new NomadApi(options.connection);
    this.#cluster = new NomadCluster(options);
  }

  async workers(): Promise<ClusterWorker[]> {
    const { pools, all } = this.#options;
    return (await this.#cluster.read([])).workers.filter(({ pool }) => all || pools.has(pool));
  }

  /** Resolves once none of the pools' jobs is left, with how many there were. */
  async run(): Promise<number> {
    for (const pool of this.#options.pools.values()) if (pool) await this.#restore(pool);
    let workers = await this.workers();
    const known = new Set(workers.map(({ id }) => id));
    while (workers.length > 0) {
      for (const pool of new Set(workers.map((worker) => worker.pool))) {
        await this.#step(
          pool,
          workers.filter((worker) => worker.pool === pool),
        );
      }
      await sleep(this.#options.intervalMs);
      workers = await this.workers();
      const newcomer = workers.find(({ id }) => !known.has(id));
      if (newcomer) {
        throw new Error(
          `a daemon still starts workers of ${newcomer.pool}: stop it, or take the pool from its pools.dir`,
        );
      }
    }
    return known.size;
  }

  async close(): Promise<void> {
    this.#api.close();
    await this.#cluster.close();
  }

  async #restore({ name, template, pillSignal }: PoolSpec): Promise<void> {
    const count = template?.adoptedCount;
    if (!template || count === undefined) return;
    const job = new AdoptedJob(this.#api, template);
    const source = await job.restore(count);
    this.#restored.set(name, { job, source, count });
    this.#options.onProgress(name, `the count of the job "${template.job}" is ${source.group.Count} again`);
    // A hand-over that was cut off may have stopped an allocation and not yet pilled it.
    const signals = new Signals(this.#api);
    for (const allocation of await job.allocations()) {
      const isDetached = allocation.TaskGroup === source.group.Name && allocation.DesiredStatus !== "run";
      if (isDetached && isLive(allocation))
        await signals.pill({ allocation, task: source.task.Name, signal: pillSignal });
    }
  }

  async #replacements(pool: string): Promise<Replacements> {
    const restored = this.#restored.get(pool);
    if (!restored) return { missing: 0, lackRoom: false };
    const { job, source, count } = restored;
    const placed = inStoppingOrder(await job.allocations(), source.group.Name);
    const obstacles = placed.length < count ? await readObstacles(this.#api) : undefined;
    return {
      missing: Math.max(0, count - placed.filter(({ ClientStatus }) => ClientStatus === "running").length),
      lackRoom: obstacles?.get(jobKey(source.job.Namespace, source.job.ID))?.lacksRoom ?? false,
    };
  }

  async #step(pool: string, workers: readonly ClusterWorker[]): Promise<void> {
    const { missing, lackRoom } = await this.#replacements(pool);
    const serving = workers.filter((worker) => worker.phase === "running" && this.#pillTimeMs(worker) === undefined);
    const makesRoom = lackRoom && serving.length === workers.length;
    const kept = new Set(serving.slice(0, Math.min(missing, serving.length - Number(makesRoom))));
    const leaving = workers.filter((worker) => !kept.has(worker));
    const failures = new Set<string>();
    await pLimit(WRITES_AT_ONCE).map(leaving, (worker) =>
      this.#end(worker).catch((error) => failures.add(messageOf(error))),
    );
    const waits =
      kept.size > 0 ? `, ${kept.size} at work until ${counted(missing, "more allocation")} of the job run` : "";
    const text = [`${counted(leaving.length, "worker")} leaving${waits}`, ...failures].join("; ");
    if (this.#reported.get(pool) !== text) this.#options.onProgress(pool, text);
    this.#reported.set(pool, text);
  }

  #pillTimeMs({ id, pilledAtMs }: ClusterWorker): number | undefined {
    return pilledAtMs ?? this.#pilledAtMs.get(id);
  }

  async #end(worker: ClusterWorker): Promise<void> {
    const pilledAtMs = this.#pillTimeMs(worker);
    if (worker.phase === "running" && pilledAtMs === undefined) {
      await this.#cluster.pill(worker.id);
      this.#pilledAtMs.set(worker.id, Date.now());
    } else if (worker.phase === "waiting" || Date.now() - (pilledAtMs ?? Date.now()) > this.#options.maxDurationMs) {
      await this.#cluster.kill(worker.id);
    }
    if (["exited", "failed", "lost"].includes(worker.phase)) await this.#cluster.remove(worker.id);
  }
}
