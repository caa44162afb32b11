import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { counted } from "../../../model/format.js";
import { messageOf } from "../../../model/problems.js";
import type { ClusterWorker } from "../../../ports/cluster.js";
import type { PoolSpec } from "../../../ports/pool-spec.js";
import type { PoolRelease, ReleaseRequest } from "../../backend.js";
import { isLive, readObstacles } from "../api/allocations.js";
import { jobKey, NomadApi } from "../api/api.js";
import type { Allocation } from "../api/replies.js";
import { NomadCluster, type NomadOptions } from "../cluster.js";
import { Signals } from "../signals.js";
import type { Source } from "../templates/template.js";
import { AdoptedJob, inStoppingOrder } from "./handover.js";

const WRITES_AT_ONCE = 8;

type ReleaseOptions = NomadOptions & ReleaseRequest;

/** An adopted job whose count is back. */
interface Restored {
  readonly job: AdoptedJob;
  readonly source: Source;
  readonly count: number;
  readonly signal: string;
}

/** How far a restored job has come. */
interface Replacements {
  readonly missing: number;
  /** Nomad waits for room, which our workers may hold. */
  readonly lackRoom: boolean;
  /** Allocations that a hand-over has stopped, perhaps without a pill if it was cut off. */
  readonly detached: readonly Allocation[];
}

/** Hands pools back to Nomad. It keeps nothing, so running it again goes on where it was. No scaler may run them. */
export class Release implements PoolRelease {
  readonly #options: ReleaseOptions;
  readonly #api: NomadApi;
  readonly #signals: Signals;
  readonly #cluster: NomadCluster;
  readonly #restored = new Map<string, Restored>();
  /** The cluster's record of a pill lags. */
  readonly #pilledAtMs = new Map<string, number>();
  readonly #reported = new Map<string, string>();

  constructor(options: ReleaseOptions) {
    this.#options = options;
    this.#api = new NomadApi(options.connection);
    this.#signals = new Signals(this.#api);
    this.#cluster = new NomadCluster(options);
  }

  async workers(): Promise<ClusterWorker[]> {
    const { pools, all } = this.#options;
    return (await this.#cluster.read([])).workers.filter(({ pool }) => all || pools.has(pool));
  }

  /** Resolves once none of the pools' jobs is left, with how many there were. */
  async run(): Promise<number> {
    for (const pool of this.#options.pools.values()) if (pool) await this.#restore(pool);
    const known = new Map((await this.workers()).map(({ id, pool }) => [id, pool]));
    const unfinished = new Set([...this.#restored.keys(), ...known.values()]);
    while (unfinished.size > 0) {
      await sleep(this.#options.intervalMs);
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
    this.#api.close();
    await this.#cluster.close();
  }

  async #restore({ name, template, pillSignal }: PoolSpec): Promise<void> {
    const count = template?.adoptedCount;
    if (!template || count === undefined) return;
    const job = new AdoptedJob(this.#api, template);
    const source = await job.restore(count);
    this.#restored.set(name, { job, source, count, signal: pillSignal });
    this.#options.onProgress(name, `the count of the job "${template.job}" is ${source.group.Count} again`);
  }

  async #replacements(restored: Restored | undefined): Promise<Replacements> {
    if (!restored) return { missing: 0, lackRoom: false, detached: [] };
    const { job, source, count } = restored;
    const live = (await job.allocations()).filter((one) => one.TaskGroup === source.group.Name && isLive(one));
    const placed = inStoppingOrder(live, source.group.Name);
    const obstacles = placed.length < count ? await readObstacles(this.#api) : undefined;
    return {
      missing: Math.max(0, count - placed.filter(({ ClientStatus }) => ClientStatus === "running").length),
      lackRoom: obstacles?.get(jobKey(source.job.Namespace, source.job.ID))?.lacksRoom ?? false,
      detached: live.filter((allocation) => !placed.includes(allocation) && allocation.ClientStatus !== "unknown"),
    };
  }

  /** Gives the count of what is left. A write that fails is reported, and tried again in the next step. */
  async #step(pool: string, workers: readonly ClusterWorker[]): Promise<number> {
    const restored = this.#restored.get(pool);
    const { missing, lackRoom, detached } = await this.#replacements(restored);
    const serving = workers.filter((worker) => worker.phase === "running" && this.#pillTimeMs(worker) === undefined);
    const makesRoom = lackRoom && serving.length === workers.length + detached.length;
    const kept = new Set(serving.slice(0, Math.min(missing, serving.length - Number(makesRoom))));
    const leaving = [
      ...workers.filter((worker) => !kept.has(worker)).map((worker) => () => this.#end(worker)),
      ...detached.map((allocation) => async () => restored && this.#endDetached(restored, allocation)),
    ];
    const notes = new Set([`${counted(leaving.length, "worker")} leaving`]);
    if (kept.size > 0) notes.add(`${kept.size} at work until the job has ${counted(missing, "more allocation")}`);
    await pLimit(WRITES_AT_ONCE).map(leaving, (end) => end().catch((error) => notes.add(messageOf(error))));
    const [left, text] = [leaving.length + kept.size, [...notes].join("; ")];
    if (left > 0 && this.#reported.get(pool) !== text) this.#options.onProgress(pool, text);
    this.#reported.set(pool, text);
    return left;
  }

  async #endDetached({ job, source, signal }: Restored, { ID }: Allocation): Promise<void> {
    const allocation = await job.detach(ID);
    if (!allocation) return;
    const recipient = { allocation, task: source.task.Name, signal };
    const isOverdue = this.#isOverdue(this.#signals.pilledAtMs(recipient));
    await (isOverdue ? this.#signals.kill(recipient) : this.#signals.pill(recipient));
  }

  async #end(worker: ClusterWorker): Promise<void> {
    const pilledAtMs = this.#pillTimeMs(worker);
    if (["exited", "failed", "lost"].includes(worker.phase)) {
      await this.#cluster.remove(worker.id);
    } else if (this.#isOverdue(pilledAtMs)) {
      await this.#cluster.kill(worker.id);
    } else if (pilledAtMs === undefined && (worker.phase === "waiting" || worker.phase === "running")) {
      await this.#cluster.pill(worker.id);
      this.#pilledAtMs.set(worker.id, Date.now());
    }
  }

  #pillTimeMs({ id, pilledAtMs }: ClusterWorker): number | undefined {
    return pilledAtMs ?? this.#pilledAtMs.get(id);
  }

  #isOverdue(pilledAtMs: number | undefined): boolean {
    return pilledAtMs !== undefined && Date.now() - pilledAtMs > this.#options.maxDurationMs;
  }
}
