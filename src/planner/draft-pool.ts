import { dominantShare, type Resources } from "../model/resources.js";
import type { JobToYieldTo, Node, Policy, Pool, Worker } from "../model/snapshot.js";
import { accepts } from "./policy/can-host.js";
import { type Demand, demandOf, streamLoad, workersThatOutrunStartup, workersToClear } from "./policy/demand.js";
import { workerValue } from "./policy/value.js";
import { LEAST_USEFUL_LOAD, OVERDUE_AFTER_MS } from "./tuning.js";

/** A pool while a plan is being made. */
export class DraftPool {
  readonly spec: Pool;
  /** Its place in the snapshot, which breaks ties. */
  readonly index: number;
  /** Its team's share and `max` adjust this once, before any worker is placed. */
  demand: Demand;
  /** Its workers in the snapshot, draining ones included. */
  readonly workers: readonly Worker[];
  /** Its team's `max` allows it no more than this, where that is fewer than it could use. */
  teamLimit: number | undefined;
  /** Set where it stands in for a blocked job, whose instances then hold room in the draft as workers would. */
  blockedJob: JobToYieldTo | undefined;
  /** A worker's share of the cluster. */
  readonly size: number;
  /** It has a worker that holds room and will take tasks. */
  readonly launched: boolean;
  /** Workers in the plan so far, and those of them that are taking tasks already. */
  count = 0;
  up = 0;
  /** A force kill on its behalf was withheld for lack of budget. */
  killWithheld = false;

  readonly #policy: Policy;
  /** By `k`; 0 until it has been worked out. */
  #values = new Float64Array(16);
  /** The search asks for it far more often than the count changes. */
  #urgency = Number.NaN;
  #urgencyAt = -1;
  readonly #outrunsStartupAt: number;
  readonly #clearsBacklogSoonAt: number;

  constructor(pool: Pool, index: number, workers: readonly Worker[], policy: Policy, cluster: Resources) {
    this.spec = pool;
    this.index = index;
    this.workers = workers;
    this.demand = demandOf(pool, workers);
    this.size = dominantShare(pool.shape, cluster) || 1;
    this.launched = workers.some(({ state }) => state !== "waiting" && state !== "draining");
    this.#policy = policy;

    // Workers that have been busy for longer than the usual task time are unlikely to be free in that time.
    const nextTaskMs = Math.max(pool.taskTimeMs, meanBusyMs(workers));
    this.#outrunsStartupAt = workersThatOutrunStartup(pool, nextTaskMs);
    this.#clearsBacklogSoonAt = Math.max(1, workersToClear(pool, nextTaskMs, pool.startupMs + policy.scaleAfterMs));
  }

  mayUse(node: { readonly spec: Node }): boolean {
    return accepts(node.spec, this.spec);
  }

  /** What its `k`-th worker is worth. */
  value(k: number): number {
    return this.#values[k] || this.#workOutValue(k);
  }

  #workOutValue(k: number): number {
    if (this.isSpare(k)) return 0;
    if (k >= this.#values.length) this.#values = new Float64Array(2 * k);
    const value = workerValue(this.#policy, this.spec, this.size, k);
    this.#values[k] = value;
    return value;
  }

  /** What one more worker is worth for the room that it takes. */
  get urgency(): number {
    if (this.#urgencyAt !== this.count) {
      this.#urgencyAt = this.count;
      this.#urgency = this.value(this.count + 1) / this.size;
    }
    return this.#urgency;
  }

  /** Neither its tasks nor its stream have work for a `k`-th worker. */
  isSpare(k: number): boolean {
    return !this.demand.held && k > this.demand.need && streamLoad(this.spec) - (k - 1) < LEAST_USEFUL_LOAD;
  }

  /** Its task has run so far beyond the usual time that there is no telling when it will end. */
  isOverdue(worker: Worker | undefined): boolean {
    return this.spec.uneven === true && (worker?.busyForMs ?? 0) > this.spec.taskTimeMs + OVERDUE_AFTER_MS;
  }

  /** Its backlog is gone before a new worker could be up. */
  get outrunsStartup(): boolean {
    return this.up >= this.#outrunsStartupAt;
  }

  /** Its own workers clear its backlog about as soon as a switch would pay off, so nobody is stopped for it. */
  get clearsBacklogSoon(): boolean {
    return this.count >= this.#clearsBacklogSoonAt;
  }
}

function meanBusyMs(workers: readonly Worker[]): number {
  const busy = workers.filter(({ state }) => state === "busy");
  return busy.reduce((total, { busyForMs = 0 }) => total + busyForMs, 0) / Math.max(1, busy.length);
}
