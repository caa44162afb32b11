import type { Stop } from "../model/plan.js";
import { dominantShare, fits, minus, NO_RESOURCES, plus, type Resources, sum } from "../model/resources.js";
import type { Node, Snapshot, Worker } from "../model/snapshot.js";
import { DraftPool } from "./draft-pool.js";
import { asPool } from "./policy/blocked-job.js";
import { usableRoom } from "./policy/can-host.js";
import { drainMs } from "./policy/drain-time.js";
import { kindFinder } from "./pool-kind.js";
import { StepBudget } from "./step-budget.js";
import { STEPS } from "./tuning.js";

/** A node while a plan is being made. */
export interface DraftNode {
  readonly spec: Node;
  /** Its place in the snapshot. */
  readonly index: number;
  /** Once the plan has been carried out. */
  free: Resources;
  /** The part of that room which workers hold until their tasks end. */
  late: Resources;
  /** The part of `late` that overdue tasks hold. They may go on for hours, so only a guarantee waits for it. */
  overdue: Resources;
  /** The workers that hold `late`, with the one that is expected to go first at the front. */
  readonly leaving: Leaving[];
  /** How many more workers its `maxWorkers` allows, once the plan has been carried out. */
  places: number;
  /** The workers that it keeps or gets. */
  readonly placements: Placement[];
  /** Is told of each change to them, once a search has looked at the node. */
  watcher: PlacementWatcher | undefined;
  /** Workers that this plan stops. */
  readonly stopped: Placement[];
  /** Workers that were draining already. */
  readonly draining: Worker[];
  /** Workers that must go, but stay until their replacements are up. */
  readonly outgoing: Worker[];
}

export interface PlacementWatcher {
  added(placement: Placement): void;
  removed(placement: Placement): void;
}

export interface Leaving {
  readonly worker: Worker | undefined;
  readonly shape: Resources;
  readonly inMs: number;
}

/** One worker of a pool on a node: an existing one, or one that this plan starts. */
export interface Placement {
  readonly pool: DraftPool;
  readonly node: DraftNode;
  readonly shape: Resources;
  readonly worker: Worker | undefined;
  /** Why it starts or stops, if not for its pool's share. */
  why: Why | undefined;
}

export type Why =
  | {
      readonly kind:
        | "first-worker"
        | "turn"
        | "force-kill"
        | "floor"
        | "blocked-job"
        | "team-share"
        | "on-time"
        | "share";
      readonly for: DraftPool;
    }
  | { readonly kind: "consolidate"; readonly from: Node }
  | { readonly kind: "surplus" | "sooner" | "held-by-max" | "no-room" | "room-taken" | "max-per-node" };

/** The order in which workers are stopped, from those that lose the least by it. */
const STOP_ORDER = { planned: 0, waiting: 1, idle: 2, starting: 3, running: 4, busy: 5, draining: 5 } as const;
export const BUSY_RANK: number = STOP_ORDER.busy;

export function stopRank({ worker }: Placement): number {
  return STOP_ORDER[worker?.state ?? "planned"];
}

/** It holds no room yet, so giving it up costs nothing. */
export function isPending({ worker }: Placement): boolean {
  return !worker || worker.state === "waiting";
}

/** Others gave way for it, so it stays until it has finished a task. */
export function isOnTurn({ worker, why }: Placement): boolean {
  return worker ? worker.onTurn === true : why?.kind === "turn" || why?.kind === "force-kill";
}

export function mayBeBusy(worker: Worker | undefined): worker is Worker & { state: "busy" | "running" } {
  return worker?.state === "busy" || worker?.state === "running";
}

export function fitsAtOnce(shape: Resources, node: DraftNode): boolean {
  return (
    node.places > node.leaving.length &&
    fits(shape, node.leaving.length === 0 ? node.free : minus(node.free, node.late))
  );
}

/** Whether `maxPerNode` lets the pool have one more worker on the node, once `alsoComing` have theirs. */
export function hasPlaceOn(node: DraftNode, pool: DraftPool, alsoComing: readonly DraftPool[] = NOBODY): boolean {
  const { name, maxPerNode } = pool.spec;
  if (maxPerNode === undefined) return true;
  let taken = 0;
  for (const other of alsoComing) if (other === pool) taken++;
  for (const placement of node.placements) if (placement.pool === pool) taken++;
  for (const worker of node.draining) if (worker.pool === name) taken++;
  for (const worker of node.outgoing) if (worker.pool === name) taken++;
  // One that may stay after all would be the very worker that is asked for.
  for (const placement of node.stopped)
    if (placement.pool === pool && !isPending(placement) && !mayStayAfterAll(placement)) taken++;
  return taken < maxPerNode;
}

const NOBODY: readonly DraftPool[] = [];

/** A worker that this plan stops is kept rather than another of its pool started, unless it is killed or too large. */
function mayStayAfterAll({ why, shape, pool }: Placement): boolean {
  return why?.kind !== "force-kill" && fits(shape, pool.spec.shape);
}

/**
 * By the largest part of any one resource that is free. Nodes whose GPUs are unused are all equal by that, so their
 * other resources decide: a node must rank as fuller with each worker, or workers would move to it and be stopped there.
 */
export function emptiestFirst(a: DraftNode, b: DraftNode): number {
  const emptiness = ({ free, spec }: DraftNode, gpu = free.gpu): number =>
    dominantShare({ ...free, gpu }, spec.capacity);
  return emptiness(b) - emptiness(a) || emptiness(b, 0) - emptiness(a, 0);
}

/** The room that is free, or can be expected to come free. */
export function roomSoon(node: DraftNode): Resources {
  return node.overdue === NO_RESOURCES ? node.free : minus(node.free, node.overdue);
}

/** The cluster as it will be once the plan so far has been carried out. */
export class Draft {
  readonly snapshot: Snapshot;
  readonly nodes: DraftNode[];
  readonly pools: DraftPool[];
  /** A stand-in for each blocked job. They are not among `pools`. */
  readonly blockedJobs: DraftPool[];
  /** No worker fits in less room than this. */
  readonly smallestShape: Resources;
  /** Stops of workers that have no placement. */
  readonly otherStops = new Map<string, Stop>();
  /** Counts the workers that were placed, so that a pass can be seen to have changed nothing. */
  changes = 0;
  readonly steps = new StepBudget();
  readonly #nodeById = new Map<string, DraftNode>();
  readonly #poolByName = new Map<string, DraftPool>();

  constructor(snapshot: Snapshot) {
    this.snapshot = snapshot;
    const workersByPool = new Map<string, Worker[]>(snapshot.pools.map(({ name }) => [name, []]));
    for (const worker of snapshot.workers) workersByPool.get(worker.pool)?.push(worker);
    const cluster = sum(snapshot.nodes.map(({ capacity }) => capacity));
    const setting = { policy: snapshot.policy, cluster, kindOf: kindFinder(snapshot) };
    for (const [index, pool] of snapshot.pools.entries()) {
      this.#poolByName.set(pool.name, new DraftPool(pool, index, workersByPool.get(pool.name) ?? [], setting));
    }
    this.pools = [...this.#poolByName.values()];
    this.blockedJobs = (snapshot.blocked ?? []).map((job, index) => {
      const standIn = new DraftPool(asPool(job), this.pools.length + index, [], setting);
      return Object.assign(standIn, { blockedJob: job });
    });
    const least = (key: keyof Resources): number =>
      Math.min(...[...this.pools, ...this.blockedJobs].map(({ spec }) => spec.shape[key]));
    this.smallestShape = { cpu: least("cpu"), memoryMb: least("memoryMb"), gpu: 0 };
    this.nodes = snapshot.nodes.map((node) => this.#addNode(node));
  }

  poolOf(worker: Worker): DraftPool | undefined {
    return this.#poolByName.get(worker.pool);
  }

  /** A worker on a node that the snapshot does not list still counts for its pool. */
  nodeOf({ node: id }: Worker): DraftNode {
    const known = this.#nodeById.get(id);
    if (known) return known;
    const nothing = { capacity: NO_RESOURCES, foreign: NO_RESOURCES, labels: {} };
    const node = this.#addNode({ id, ...nothing, eligible: false, draining: false });
    this.nodes.push(node);
    return node;
  }

  /** Gives the pool one more worker on the node. One that this plan had stopped there stays instead. */
  add(pool: DraftPool, node: DraftNode, why?: Why): Placement {
    this.steps.spend(STEPS.place + node.stopped.length / 4);
    const stopped = node.stopped.findLast((placement) => placement.pool === pool && mayStayAfterAll(placement));
    const placement = stopped ?? { pool, node, shape: pool.spec.shape, worker: undefined, why };
    this.place(placement, why);
    return placement;
  }

  /** Puts a worker in the plan, or back into it. */
  place(placement: Placement, why?: Why): void {
    const { node, pool, shape, worker } = placement;
    const stoppedAt = worker ? node.stopped.lastIndexOf(placement) : -1;
    if (stoppedAt >= 0) {
      node.stopped.splice(stoppedAt, 1);
      if (mayBeBusy(worker)) cancelDrain(node, worker, pool);
    }
    placement.why = why;
    node.placements.push(placement);
    node.watcher?.added(placement);
    this.changes++;
    node.free = minus(node.free, shape);
    node.places--;
    pool.count++;
    if (isUp(worker)) pool.up++;
  }

  /** Takes a worker out of the plan: an existing one is stopped. */
  remove(placement: Placement, why: Why): void {
    const { node, pool, shape, worker } = placement;
    node.placements.splice(node.placements.lastIndexOf(placement), 1);
    node.watcher?.removed(placement);
    node.free = plus(node.free, shape);
    node.places++;
    pool.count--;
    if (isUp(worker)) pool.up--;
    if (!worker) return;
    placement.why = why;
    node.stopped.push(placement);
    if (mayBeBusy(worker)) holdUntilDrained(node, worker, pool);
  }

  #addNode(spec: Node): DraftNode {
    const free = usableRoom(spec);
    const node = {
      spec,
      index: this.#nodeById.size,
      free,
      places: spec.maxWorkers ?? Number.POSITIVE_INFINITY,
      leaving: [],
      late: NO_RESOURCES,
      overdue: NO_RESOURCES,
      placements: [],
      watcher: undefined,
      stopped: [],
      draining: [],
      outgoing: [],
    };
    this.#nodeById.set(spec.id, node);
    return node;
  }
}

/** Notes that the node's free room includes that of a worker whose task has yet to end. */
export function holdUntilDrained(node: DraftNode, worker: Worker, pool: DraftPool | undefined): void {
  const { shape } = worker;
  const inMs = drainMs(worker, pool?.spec);
  node.leaving.splice(node.leaving.findLastIndex((other) => other.inMs <= inMs) + 1, 0, { worker, shape, inMs });
  node.late = plus(node.late, shape);
  if (pool?.isOverdue(worker)) node.overdue = plus(node.overdue, shape);
}

function cancelDrain(node: DraftNode, worker: Worker, pool: DraftPool): void {
  node.leaving.splice(
    node.leaving.findLastIndex((other) => other.worker === worker),
    1,
  );
  node.late = minus(node.late, worker.shape);
  if (pool.isOverdue(worker)) node.overdue = minus(node.overdue, worker.shape);
}

export function isUp(worker: Worker | undefined): boolean {
  return worker?.state === "idle" || mayBeBusy(worker);
}
