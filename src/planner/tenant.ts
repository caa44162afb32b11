import { dominantShare, type Resources } from "../model/resources.js";
import { mayRunOn, type Node, type Policy, type Pool, type Worker } from "../model/snapshot.js";
import { type Demand, demandOf, streamLoad, workersThatOutrunStartup, workersToClear } from "./demand.js";
import { workerValue } from "./value.js";

/** In a pool of uneven tasks, one is overdue when it has run this much longer than its pool's usual time. */
const OVERDUE_AFTER_MS = 5 * 60_000;
/** A worker is spare if its pool's stream would keep it busy for less than this part of its time. */
const WORTH_A_WORKER = 0.25;

/** A pool while a plan is being made. */
export class Tenant {
  readonly pool: Pool;
  /** Its place in the snapshot, which breaks ties. */
  readonly index: number;
  readonly demand: Demand;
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
  readonly #mayRunOn: (node: Node) => boolean;
  /** By `k`; 0 until it has been worked out. */
  #values = new Float64Array(16);
  /** The search asks for it far more often than the count changes. */
  #urgency = Number.NaN;
  #urgencyAt = -1;
  readonly #outrunsStartupAt: number;
  readonly #patientAt: number;

  constructor(pool: Pool, index: number, workers: readonly Worker[], policy: Policy, cluster: Resources) {
    this.pool = pool;
    this.index = index;
    this.demand = demandOf(pool, workers);
    this.size = dominantShare(pool.shape, cluster) || 1;
    this.launched = workers.some(({ state }) => state !== "waiting" && state !== "draining");
    this.#policy = policy;
    this.#mayRunOn = mayRunOn(pool);

    // Workers that have been busy for longer than the usual task time are unlikely to be free in that time.
    const nextTaskMs = Math.max(pool.taskTimeMs, meanBusyMs(workers));
    this.#outrunsStartupAt = workersThatOutrunStartup(pool, nextTaskMs);
    this.#patientAt = Math.max(1, workersToClear(pool, nextTaskMs, pool.startupMs + policy.scaleAfterMs));
  }

  mayUse(node: Node): boolean {
    return this.#mayRunOn(node);
  }

  /** What its `k`-th worker is worth. */
  value(k: number): number {
    return this.#values[k] || this.#workOutValue(k);
  }

  #workOutValue(k: number): number {
    if (this.isSpare(k)) return 0;
    if (k >= this.#values.length) this.#values = new Float64Array(2 * k);
    const value = workerValue(this.#policy, this.pool, this.size, k);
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
    return !this.demand.held && k > this.demand.need && streamLoad(this.pool) - (k - 1) < WORTH_A_WORKER;
  }

  /** Its task has run so far beyond the usual time that there is no telling when it will end. */
  isOverdue(worker: Worker | undefined): boolean {
    return this.pool.uneven === true && (worker?.busyForMs ?? 0) > this.pool.taskTimeMs + OVERDUE_AFTER_MS;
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
}

function meanBusyMs(workers: readonly Worker[]): number {
  const busy = workers.filter(({ state }) => state === "busy");
  return busy.reduce((total, { busyForMs = 0 }) => total + busyForMs, 0) / Math.max(1, busy.length);
}
