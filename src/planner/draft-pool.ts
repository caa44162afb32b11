import { dominantShare, type Resources } from "../model/resources.js";
import type { JobToYieldTo, Node, Policy, Pool, Worker } from "../model/snapshot.js";
import type { NodeNeeds } from "./policy/can-host.js";
import {
  type Demand,
  demandOf,
  sizeToStartInTime,
  streamLoad,
  workersThatOutrunStartup,
  workersToClear,
} from "./policy/demand.js";
import { afterStartup, workerValue, workOffMs } from "./policy/value.js";
import type { PoolKind } from "./pool-kind.js";
import { LEAST_USEFUL_LOAD, OVERDUE_AFTER_MS } from "./tuning.js";

/** What all the pools of a draft share. */
interface Setting {
  readonly policy: Policy;
  /** The capacity of all nodes. */
  readonly cluster: Resources;
  kindOf(needs: NodeNeeds): PoolKind;
}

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
  /** The most workers that it could have for a while: its part of its team's `max`, and what no pool of the team wants. */
  teamRoom = Number.POSITIVE_INFINITY;
  /** Set where it stands in for a blocked job, whose instances then hold room in the draft as workers would. */
  blockedJob: JobToYieldTo | undefined;
  /** A worker's share of the cluster. */
  readonly size: number;
  /** It has a worker that holds room and will take tasks. */
  readonly launched: boolean;
  /** Workers in the plan so far, and those of them that are taking tasks already. */
  count = 0;
  up = 0;
  /** Its workers that must go, but stay until their replacements are up. They are not in `count`. */
  outgoing = 0;
  /** Those in `count` that start only to take over from a worker on an emptier node. */
  moving = 0;
  /** A force kill on its behalf was withheld for lack of budget. */
  killWithheld = false;
  /** Its backlog in words, once the plan is being explained. */
  backlog: string | undefined;

  readonly #setting: Setting;
  #kind: PoolKind | undefined;
  #warmWorkers: number | undefined;
  /** The search asks for these far more often than the count changes. */
  #lastValue = Number.NaN;
  #lastValueAt = -1;
  #lastNewValue = Number.NaN;
  #lastNewValueAt = -1;
  #urgency = Number.NaN;
  #urgencyAt = -1;
  readonly #outrunsStartupAt: number;
  readonly #clearsBacklogSoonAt: number;

  constructor(pool: Pool, index: number, workers: readonly Worker[], setting: Setting) {
    const { policy, cluster } = setting;
    this.spec = pool;
    this.index = index;
    this.workers = workers;
    this.demand = demandOf(pool, workers);
    this.size = dominantShare(pool.shape, cluster) || 1;
    this.launched = workers.some(({ state }) => state !== "waiting" && state !== "draining");
    this.#setting = setting;

    // Workers that have been busy for longer than the usual task time are unlikely to be free in that time.
    const nextTaskMs = Math.max(pool.taskTimeMs, meanBusyMs(workers));
    this.#outrunsStartupAt = workersThatOutrunStartup(pool, nextTaskMs);
    this.#clearsBacklogSoonAt = Math.max(1, workersToClear(pool, nextTaskMs, pool.startupMs + policy.scaleAfterMs));
  }

  get kind(): PoolKind {
    this.#kind ??= this.#setting.kindOf(this.spec);
    return this.#kind;
  }

  mayUse(node: { readonly spec: Node; readonly index: number }): boolean {
    return this.kind.isHostedBy(node);
  }

  /** What its `k`-th worker is worth. */
  value(k: number): number {
    if (k === this.#lastValueAt) return this.#lastValue;
    const value = this.isSpare(k)
      ? 0
      : this.kind.scarcity * workerValue(this.#setting.policy.goal, this.spec, this.size, k);
    if (k === this.count) [this.#lastValueAt, this.#lastValue] = [k, value];
    return value;
  }

  /** The same for one that has its start-up still before it. */
  newValue(k: number): number {
    if (k === this.#lastNewValueAt) return this.#lastNewValue;
    const value = this.value(k) * afterStartup(this.spec, k);
    if (k === this.count) [this.#lastNewValueAt, this.#lastNewValue] = [k, value];
    return value;
  }

  /** What one more worker is worth for the room that it takes. */
  get urgency(): number {
    if (this.#urgencyAt !== this.count) {
      this.#urgencyAt = this.count;
      this.#urgency = this.newValue(this.count + 1) / this.size;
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

  /** Whether its wait target still needs one more worker `inMs` from now, when the backlog may be gone. */
  isStillShortIn(inMs: number): boolean {
    this.#warmWorkers ??= sizeToStartInTime({ ...this.spec, ready: 0, inFlight: 0 }, this.workers).get;
    return this.count < this.#warmWorkers || inMs <= workOffMs(this.spec, Math.max(1, this.count));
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
