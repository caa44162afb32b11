import { NO_RESOURCES, plus, type Resources } from "../../model/resources.js";
import type { Labels } from "../../model/snapshot.js";
import { ADOPTED_REVISION, type ClusterState, type ClusterWorker, type PoolFacts } from "../../ports/cluster.js";
import { isAdopted, type PoolSpec, type Template } from "../../ports/pool-spec.js";
import { withEntrypointAdvice } from "../entrypoint.js";
import { inStoppingOrder } from "./adoption/handover.js";
import { isLive, type Obstacle, obstaclesIn, readAllocations, readBlockedEvaluations } from "./api/allocations.js";
import { jobKey, type NomadApi } from "./api/api.js";
import { listJobs } from "./api/job.js";
import { asksForMeta, NodeReader, type NomadNode, toNode } from "./api/nodes.js";
import { type Allocation, DEFAULT_PRIORITY, type Evaluation, type JobStub } from "./api/replies.js";
import { asBlockedJob, BlockedJobReader } from "./blocked-jobs.js";
import type { TaskRef } from "./logs.js";
import type { Owner } from "./owner.js";
import { causeOf, currentOf, failedTaskOf, isPreempted, phaseOf } from "./phase.js";
import { heldBy } from "./resources.js";
import type { Recipient, Signals } from "./signals.js";
import { readsNodeDetails } from "./templates/constraints.js";
import { commandFacts, type Resolved, TemplateReader, templateFacts } from "./templates/pool-facts.js";
import { constraintsOf } from "./templates/template.js";

/** An adopted job's allocation, as one of its pool's workers. */
export interface AdoptedWorker extends Recipient {
  readonly template: Template;
}

export interface Reading {
  readonly state: ClusterState;
  readonly nodes: readonly NomadNode[];
  /** By pool name. */
  readonly templates: ReadonlyMap<string, Resolved>;
  /** By worker id: the launched workers that one request can pill. */
  readonly running: ReadonlyMap<string, Recipient>;
  /** By worker id: the task whose output tells most of a launched worker. */
  readonly outputs: ReadonlyMap<string, TaskRef>;
  /** By worker id. They bear no owner mark, so they are ours only for as long as their pool says so. */
  readonly adopted: ReadonlyMap<string, AdoptedWorker>;
}

interface Lookups {
  readonly all: readonly Allocation[];
  readonly nodes: readonly NomadNode[];
  readonly obstacles: ReadonlyMap<string, Obstacle>;
}

/** Turns five lists into the cluster's state. */
export class ClusterReader {
  readonly templates: TemplateReader;
  readonly #api: NomadApi;
  readonly #owner: Owner;
  readonly #signals: Signals;
  readonly #mhzPerCpu: number;
  readonly #nodes: NodeReader;
  readonly #blockedJobs: BlockedJobReader;

  constructor(api: NomadApi, owner: Owner, signals: Signals, mhzPerCpu: number) {
    this.#api = api;
    this.#owner = owner;
    this.#signals = signals;
    this.#mhzPerCpu = mhzPerCpu;
    this.#nodes = new NodeReader(api);
    this.#blockedJobs = new BlockedJobReader(api);
    this.templates = new TemplateReader(api);
  }

  async read(pools: readonly PoolSpec[], nodeLabels?: Labels): Promise<Reading> {
    const [stubs, { jobs, allocations, templates }, { obstacles, waiting }] = await Promise.all([
      this.#nodes.list(),
      this.#readJobs(pools),
      this.#readBlocked(pools),
    ]);
    const groups = [...templates.values(), ...(waiting ?? [])];
    const needsDetails =
      [nodeLabels, ...pools.map((pool) => pool.nodeLabels)].some(asksForMeta) ||
      groups.some((source) => "job" in source && constraintsOf(source).some(readsNodeDetails));
    const nodes = await this.#nodes.withDetails(stubs, needsDetails);
    const all = [...allocations.values()].flat();
    // Each step takes its allocations out of `allocations`. Those that remain are other people's.
    const { launched, running, outputs } = this.#takeLaunched(jobs, allocations, { all, nodes, obstacles });
    const adopted = pools.flatMap((pool) => this.#takeAdopted(pool, templates.get(pool.name), allocations));
    const others = [...allocations.values()].flat();
    const foreign = this.#heldByNode(others);
    const overhead = this.#heldByNode(others.filter(({ JobType }) => JobType === "system"));
    const workers = [
      ...launched.map((worker) => withEntrypointAdvice(worker, pools)),
      ...adopted.map(({ worker }) => worker),
    ];
    const factsOf = (pool: PoolSpec): PoolFacts => {
      const template = templates.get(pool.name);
      if (!template) return commandFacts(pool, nodes);
      const own = workers.filter((worker) => worker.pool === pool.name && worker.phase !== "waiting");
      const ownNodes = new Set(own.map(({ node }) => node));
      return templateFacts(template, { nodes, allocations: all, ownNodes }, this.#mhzPerCpu);
    };
    const state = {
      nodes: nodes.map((node) => ({
        ...toNode(node, foreign.get(node.ID) ?? NO_RESOURCES, this.#mhzPerCpu),
        overhead: overhead.get(node.ID),
      })),
      workers,
      pools: new Map(pools.map((pool) => [pool.name, factsOf(pool)])),
      blocked: waiting?.flatMap((group) => asBlockedJob(group, nodes, all, this.#mhzPerCpu)),
      workerPriority: DEFAULT_PRIORITY,
    };
    return {
      state,
      nodes,
      templates,
      running,
      outputs,
      adopted: new Map(adopted.map(({ worker, origin }) => [worker.id, origin])),
    };
  }

  /** Jobs first: a job that was listed and then shows no allocation has really never had one. */
  async #readJobs(pools: readonly PoolSpec[]) {
    const stubs = await listJobs(this.#api, { filter: 'ParentID == ""' });
    const jobs = new Map(stubs.map((job) => [jobKey(job.Namespace, job.ID), job]));
    const adoptedJobs = pools.filter(isAdopted).flatMap(({ template }) => template?.job ?? []);
    const [allocations, templates] = await Promise.all([
      readAllocations(this.#api, [this.#owner.prefix, ...adoptedJobs]),
      this.templates.read(pools, jobs),
    ]);
    return { jobs, allocations, templates };
  }

  /** Scaling goes on without these, so a failure only leaves them unknown. */
  async #readBlocked(pools: readonly PoolSpec[]) {
    const adoptedJobs = pools
      .filter(isAdopted)
      .flatMap(({ template }) => (template ? jobKey(template.namespace ?? this.#api.namespace, template.job) : []));
    const isForeign = ({ Namespace, JobID }: Evaluation): boolean =>
      !JobID.startsWith(this.#owner.prefix) && !adoptedJobs.includes(jobKey(Namespace, JobID));
    const evaluations = await readBlockedEvaluations(this.#api).catch(() => undefined);
    return {
      obstacles: obstaclesIn(evaluations ?? []),
      waiting: evaluations && (await this.#blockedJobs.read(evaluations.filter(isForeign)).catch(() => undefined)),
    };
  }

  #takeLaunched(
    jobs: Map<string, JobStub>,
    allocations: Map<string, Allocation[]>,
    { all, nodes, obstacles }: Lookups,
  ) {
    const launched: ClusterWorker[] = [];
    const running = new Map<string, Recipient>();
    const outputs = new Map<string, TaskRef>();
    const upNodes = new Set(nodes.map(({ ID }) => ID));
    for (const [key, job] of jobs) {
      const mark = this.#owner.markOf(job);
      if (!mark) continue;
      const { id, pool, node, revision, index, task, signal } = mark;
      const allocation = currentOf(allocations.get(key) ?? []);
      const phase = phaseOf(job, allocation, task, upNodes.has(node));
      const shape = allocation?.AllocatedResources ? heldBy(allocation, this.#mhzPerCpu) : mark.shape;
      const preempted = (allocation && isPreempted(allocation)) || undefined;
      const waitsFor = phase === "waiting" ? obstacles.get(key)?.message : undefined;
      const detail = allocation ? causeOf(allocation, phase, all) : waitsFor;
      const pilledAtMs = allocation && this.#signals.pilledAtMs({ allocation, task, signal });
      launched.push({ id, pool, node, phase, shape, revision, index, detail, pilledAtMs, preempted });
      if (allocation && phase === "running") running.set(id, { allocation, task, signal });
      if (allocation) outputs.set(id, { allocation, task: failedTaskOf(allocation) ?? task });
      allocations.delete(key);
    }
    return { launched, running, outputs };
  }

  #takeAdopted(pool: PoolSpec, source: Resolved | undefined, allocations: Map<string, Allocation[]>) {
    const { template } = pool;
    if (template?.adoptedCount === undefined || !source || "problem" in source) return [];
    const { job, group, task } = source;
    const key = jobKey(job.Namespace, job.ID);
    const all = allocations.get(key) ?? [];
    const isWorker = (allocation: Allocation): boolean => allocation.TaskGroup === group.Name && isLive(allocation);
    allocations.set(
      key,
      all.filter((allocation) => !isWorker(allocation)),
    );
    const [next] = inStoppingOrder(all, group.Name);
    return all.filter(isWorker).map((allocation) => {
      const counted = allocation.DesiredStatus === "run";
      const origin = { allocation, task: task.Name, signal: pool.pillSignal, template };
      const worker: ClusterWorker = {
        id: `adopted-${allocation.ID}`,
        pool: pool.name,
        node: allocation.NodeID,
        // Nomad calls a task pending also while its process runs through the shutdown delay.
        phase: counted && allocation.ClientStatus === "pending" ? "starting" : "running",
        shape: heldBy(allocation, this.#mhzPerCpu),
        revision: ADOPTED_REVISION,
        pilledAtMs: counted ? undefined : this.#signals.pilledAtMs(origin),
        fixed: counted && allocation !== next,
      };
      return { worker, origin };
    });
  }

  #heldByNode(allocations: readonly Allocation[]): Map<string, Resources> {
    const held = new Map<string, Resources>();
    for (const allocation of allocations.filter(isLive)) {
      held.set(
        allocation.NodeID,
        plus(held.get(allocation.NodeID) ?? NO_RESOURCES, heldBy(allocation, this.#mhzPerCpu)),
      );
    }
    return held;
  }
}
