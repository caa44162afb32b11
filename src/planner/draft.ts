import type { Stop } from "../model/plan.js";
import { fits, minus, NO_RESOURCES, plus, type Resources, sum } from "../model/resources.js";
import type { Node, Snapshot, Worker } from "../model/snapshot.js";
import { DraftPool } from "./draft-pool.js";
import { asPool } from "./policy/blocked-job.js";
import { usableRoom } from "./policy/can-host.js";

/** A node while a plan is being made. */
export interface DraftNode {
  readonly spec: Node;
  /** Once the plan has been carried out. */
  free: Resources;
  /** The part of that room which workers hold until their tasks end. */
  late: Resources;
  /** The part of `late` that overdue tasks hold. They may go on for hours, so only a guarantee waits for it. */
  overdue: Resources;
  /** The workers that it keeps or gets. */
  readonly placements: Placement[];
  /** Those of them that may be given up, in order. Unset since the placements last changed. */
  stoppable: Placement[] | undefined;
  /** The lowest `stopRank` among them. Unset since the placements last changed. */
  lowestStopRank: number | undefined;
  /** Workers that this plan stops. */
  readonly stopped: Placement[];
  /** Workers that were draining already. */
  readonly draining: Worker[];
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
  | { readonly kind: "surplus" | "sooner" | "no-room" };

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
  return fits(shape, node.late === NO_RESOURCES ? node.free : minus(node.free, node.late));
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
  readonly #nodeById = new Map<string, DraftNode>();
  readonly #poolByName = new Map<string, DraftPool>();

  constructor(snapshot: Snapshot) {
    this.snapshot = snapshot;
    const workersByPool = new Map<string, Worker[]>(snapshot.pools.map(({ name }) => [name, []]));
    for (const worker of snapshot.workers) workersByPool.get(worker.pool)?.push(worker);
    const cluster = sum(snapshot.nodes.map(({ capacity }) => capacity));
    for (const [index, pool] of snapshot.pools.entries()) {
      this.#poolByName.set(
        pool.name,
        new DraftPool(pool, index, workersByPool.get(pool.name) ?? [], snapshot.policy, cluster),
      );
    }
    this.pools = [...this.#poolByName.values()];
    this.blockedJobs = (snapshot.blocked ?? []).map((job, index) => {
      const standIn = new DraftPool(asPool(job), this.pools.length + index, [], snapshot.policy, cluster);
      return Object.assign(standIn, { blockedJob: job });
    });
    const least = (key: keyof Resources): number => Math.min(...snapshot.pools.map(({ shape }) => shape[key]));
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
    const stopped = node.stopped.findLast(
      (placement) =>
        placement.pool === pool && placement.why?.kind !== "force-kill" && fits(placement.shape, node.free),
    );
    const placement = stopped ?? { pool, node, shape: pool.spec.shape, worker: undefined, why };
    this.place(placement, why);
    return placement;
  }

  /** Puts a worker in the plan, or back into it. */
  place(placement: Placement, why?: Why): void {
    const { node, pool, shape, worker } = placement;
    const stoppedAt = worker ? node.stopped.indexOf(placement) : -1;
    if (stoppedAt >= 0) {
      node.stopped.splice(stoppedAt, 1);
      if (mayBeBusy(worker)) node.late = minus(node.late, shape);
      if (pool.isOverdue(worker)) node.overdue = minus(node.overdue, shape);
    }
    placement.why = why;
    node.placements.push(placement);
    node.stoppable = node.lowestStopRank = undefined;
    this.changes++;
    node.free = minus(node.free, shape);
    pool.count++;
    if (isUp(worker)) pool.up++;
  }

  /** Takes a worker out of the plan: an existing one is stopped. */
  remove(placement: Placement, why: Why): void {
    const { node, pool, shape, worker } = placement;
    node.placements.splice(node.placements.indexOf(placement), 1);
    node.stoppable = node.lowestStopRank = undefined;
    node.free = plus(node.free, shape);
    pool.count--;
    if (isUp(worker)) pool.up--;
    if (!worker) return;
    placement.why = why;
    node.stopped.push(placement);
    if (mayBeBusy(worker)) node.late = plus(node.late, shape);
    if (pool.isOverdue(worker)) node.overdue = plus(node.overdue, shape);
  }

  #addNode(spec: Node): DraftNode {
    const free = usableRoom(spec);
    const node = {
      spec,
      free,
      late: NO_RESOURCES,
      overdue: NO_RESOURCES,
      placements: [],
      stoppable: undefined,
      lowestStopRank: undefined,
      stopped: [],
      draining: [],
    };
    this.#nodeById.set(spec.id, node);
    return node;
  }
}

function isUp(worker: Worker | undefined): boolean {
  return worker?.state === "idle" || mayBeBusy(worker);
}
