import type { Problem } from "../../model/problems.js";
import type { Labels } from "../../model/snapshot.js";
import type { Cluster, ClusterState, Launch, LogRequest } from "../../ports/cluster.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import { AdoptedJob } from "./adoption/handover.js";
import { allocationsOf, isLive } from "./api/allocations.js";
import { jobPath, NomadApi, says } from "./api/api.js";
import type { NomadConnection } from "./api/connection.js";
import { listJobs, registerJob } from "./api/job.js";
import type { Allocation, JobStub } from "./api/replies.js";
import { checkCluster } from "./check.js";
import { readLogs } from "./logs.js";
import { Owner } from "./owner.js";
import { ClusterReader, type Reading } from "./reader.js";
import { type Recipient, Signals } from "./signals.js";
import { blueprintOf } from "./templates/template.js";
import { commandBlueprint, workerJob } from "./worker-job.js";

export interface NomadOptions {
  readonly connection: NomadConnection;
  readonly owner: string;
  readonly mhzPerCpu: number;
  /** How long a pill waits. */
  readonly maxDurationMs: number;
  /** Where workers reach the daemon, for `check`. */
  readonly advertiseUrls?: readonly string[] | undefined;
}

/** Runs each worker as a batch job of its own, pinned to a node. Pills are signals. */
export class NomadCluster implements Cluster {
  readonly #api: NomadApi;
  readonly #owner: Owner;
  readonly #signals: Signals;
  readonly #reader: ClusterReader;
  #options: NomadOptions;
  #last: Pick<Reading, "running" | "adopted" | "outputs"> = {
    running: new Map(),
    adopted: new Map(),
    outputs: new Map(),
  };

  constructor(options: NomadOptions) {
    this.#options = options;
    this.#api = new NomadApi(options.connection);
    this.#owner = new Owner(options.owner, options.connection.namespace);
    this.#signals = new Signals(this.#api);
    this.#reader = new ClusterReader(this.#api, this.#owner, this.#signals, options.mhzPerCpu);
  }

  /** For the jobs that are registered from now on. */
  configure({ maxDurationMs }: Pick<NomadOptions, "maxDurationMs">): void {
    this.#options = { ...this.#options, maxDurationMs };
  }

  async read(pools: readonly PoolSpec[], nodeLabels?: Labels): Promise<ClusterState> {
    const { state, running, adopted, outputs } = await this.#reader.read(pools, nodeLabels);
    this.#last = { running, adopted, outputs };
    return state;
  }

  async start(launch: Launch): Promise<void> {
    try {
      await registerJob(this.#api, await this.#jobFor(launch), 0);
    } catch (error) {
      if (!says(error, /job already exists/)) throw error;
    }
  }

  async pill(workerId: string): Promise<void> {
    const running = this.#last.running.get(workerId);
    for (const recipient of running ? [running] : await this.#recipients(workerId, "pill")) {
      await this.#signals.pill(recipient);
    }
  }

  async kill(workerId: string): Promise<void> {
    for (const recipient of await this.#recipients(workerId, "kill")) await this.#signals.kill(recipient);
  }

  async remove(workerId: string): Promise<void> {
    const { job } = (await this.#find(workerId)) ?? {};
    if (!job) return;
    // Purging would hide a live process from Nomad, which would give its room away. It stays listed until it has ended.
    const live = await (job.Status === "dead" ? this.#liveAllocations(job) : this.#stop(job));
    if (live.length > 0) return;
    await this.#api.send("DELETE", jobPath(job), { query: { namespace: job.Namespace, purge: true } });
  }

  async logs(workerId: string, request: LogRequest): Promise<void> {
    const task = this.#last.outputs.get(workerId) ?? this.#last.adopted.get(workerId);
    if (task) await readLogs(this.#options.connection, task, request);
  }

  check(pools: readonly PoolSpec[]): Promise<Problem[]> {
    const read = () => this.#reader.read(pools);
    return checkCluster({ ...this.#options, api: this.#api, pools, read, jobFor: (launch) => this.#jobFor(launch) });
  }

  async close(): Promise<void> {
    this.#api.close();
  }

  async #jobFor(launch: Launch) {
    const { template } = launch.pool;
    const blueprint = template
      ? blueprintOf(await this.#reader.templates.source(template))
      : commandBlueprint(launch, this.#api.namespace, this.#options.mhzPerCpu);
    return workerJob(blueprint, launch, this.#owner, this.#options.maxDurationMs);
  }

  /** Looks at the owner mark afresh before each write. */
  async #find(workerId: string) {
    for (const job of await listJobs(this.#api, { prefix: this.#owner.prefix + workerId })) {
      const mark = this.#owner.markOf(job);
      if (mark?.id === workerId) return { job, mark };
    }
    return undefined;
  }

  /** What runs of a worker, made ready for its signal. */
  async #recipients(workerId: string, purpose: "pill" | "kill"): Promise<Recipient[]> {
    const adopted = this.#last.adopted.get(workerId);
    if (adopted) {
      const allocation = await new AdoptedJob(this.#api, adopted.template).detach(adopted.allocation.ID);
      return allocation ? [{ ...adopted, allocation }] : [];
    }
    const { job, mark } = (await this.#find(workerId)) ?? {};
    if (!job || !mark) return [];
    const allocations = await (purpose === "kill" ? this.#stop(job) : allocationsOf(this.#api, job));
    // Should it be placed at this very moment, the stop sends it the same signal.
    if (purpose === "pill" && allocations.length === 0) await this.#stop(job);
    return allocations.filter(isLive).map((allocation) => ({ allocation, task: mark.task, signal: mark.signal }));
  }

  /** Stops a job, and gives what still runs of it. */
  async #stop(job: JobStub): Promise<Allocation[]> {
    const query = { namespace: job.Namespace, no_shutdown_delay: true };
    if (!job.Stop) await this.#api.send("DELETE", jobPath(job), { query });
    return this.#liveAllocations(job);
  }

  /** Without those on a silent node, which Nomad stops when the node returns. */
  async #liveAllocations(job: JobStub): Promise<Allocation[]> {
    const allocations = await allocationsOf(this.#api, job);
    return allocations.filter((allocation) => isLive(allocation) && allocation.ClientStatus !== "unknown");
  }
}
