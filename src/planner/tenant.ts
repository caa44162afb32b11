import { dominantShare, type Resources } from "../model/resources.js";
import { hasLabels, type Node, type Policy, type Pool, type Worker } from "../model/snapshot.js";
import { type Demand, demandOf, streamLoad, workersThatOutrunStartup } from "./demand.js";
import { T } from "./tuning.js";
import { workerValue } from "./value.js";

/** A pool while a plan is being made. */
export class Tenant {
  readonly pool: Pool;
  readonly demand: Demand;
  /** A worker's share of the cluster. */
  readonly size: number;
  /** Workers in the plan so far, and those of them that are taking tasks already. */
  count = 0;
  up = 0;
  /** It has a worker that holds room: one that is starting, up, or finishing a task. */
  readonly launched: boolean;
  /** A force kill on its behalf was withheld for lack of budget. */
  killWithheld = false;

  readonly #policy: Policy;
  readonly #allowedNodes: ReadonlySet<string> | undefined;
  readonly #values: number[] = [];
  readonly #outrunsStartupAt: number;
  readonly #patientAt: number;
  readonly #stuck: number;

  constructor(pool: Pool, workers: readonly Worker[], policy: Policy, cluster: Resources) {
    this.pool = pool;
    this.demand = demandOf(pool, workers);
    const mean = (pool.shape.cpu / cluster.cpu + pool.shape.memoryMb / cluster.memoryMb) / 2;
    this.size = dominantShare(pool.shape, cluster) * (1 - T.sizeMix) + (mean || 0) * T.sizeMix || 1;
    this.launched = workers.some(({ state }) => state !== "waiting" && state !== "draining");
    this.#policy = policy;
    this.#allowedNodes = pool.allowedNodes && new Set(pool.allowedNodes);

    // Workers that have been busy for longer than the usual task time are unlikely to be free in that time.
    const busy = workers.filter(({ state }) => state === "busy");
    const meanBusyMs = busy.reduce((total, worker) => total + (worker.busyForMs ?? 0), 0) / (busy.length || 1);
    const nextTaskMs = Math.max(pool.taskTimeMs, meanBusyMs);
    this.#stuck = busy.reduce(
      (total, { busyForMs = 0 }) => total + Math.max(0, 1 - (T.stuck * pool.taskTimeMs) / busyForMs),
      0,
    );
    const patienceMs = (pool.startupMs + policy.scaleAfterMs) * T.patience;
    this.#outrunsStartupAt = workersThatOutrunStartup(pool, nextTaskMs);
    this.#patientAt = Math.max(1, ((pool.ready ?? 0) * nextTaskMs) / pool.concurrency / patienceMs);
  }

  mayUse(node: Node): boolean {
    return node.eligible && !node.draining && hasLabels(node.labels, this.pool.nodeLabels) && this.#allows(node);
  }

  /** What its `k`-th worker is worth. */
  value(k: number): number {
    this.#values[k] ??= this.isSpare(k) ? 0 : workerValue(this.#policy.goal, this.pool, this.size, k, this.#stuck);
    return this.#values[k];
  }

  /** What one more worker is worth for the room that it takes. */
  get urgency(): number {
    return this.value(this.count + 1) / this.size;
  }

  /** Neither its tasks nor its stream have work for a `k`-th worker. */
  isSpare(k: number): boolean {
    return !this.demand.held && k > this.demand.need && k > streamLoad(this.pool);
  }

  /** Its task has run so far beyond the usual time that there is no telling when it will end. */
  isOverdue(worker: Worker | undefined): boolean {
    return (worker?.busyForMs ?? 0) > T.late * this.pool.taskTimeMs + T.lateMin * 1000;
  }

  get lacksFirstWorker(): boolean {
    return this.count === 0 && this.demand.active && this.demand.ceiling > 0;
  }

  get wantsMore(): boolean {
    return this.count < this.demand.floor || (this.count < this.demand.ceiling && !this.outrunsStartup);
  }

  /** Its backlog is gone before a new worker could be up. */
  get outrunsStartup(): boolean {
    return this.up >= this.#outrunsStartupAt;
  }

  /** Its own workers clear its backlog about as soon as a switch would pay off, so nobody is stopped for it. */
  get isPatient(): boolean {
    return this.count >= this.#patientAt;
  }

  #allows(node: Node): boolean {
    return this.#allowedNodes?.has(node.id) ?? true;
  }
}
