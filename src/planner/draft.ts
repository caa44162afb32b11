import type { Stop } from "../model/plan.js";
import { fits, minus, NO_RESOURCES, plus, type Resources, sum } from "../model/resources.js";
import type { Node, Snapshot, Worker } from "../model/snapshot.js";
import { Tenant } from "./tenant.js";

/** A node while a plan is being made. */
export interface Site {
  readonly node: Node;
  /** Once the plan has been carried out. */
  free: Resources;
  /** The part of that room which workers hold until their tasks end. */
  late: Resources;
  /** The part of `late` that overdue tasks hold. They may go on for hours, so only a guarantee waits for it. */
  overdue: Resources;
  /** The workers that it keeps or gets. */
  readonly seats: Seat[];
  /** Those of them that may be given up, in order. Unset since the seats last changed. */
  stoppable: Seat[] | undefined;
  /** The lowest `stopRank` among them. Unset since the seats last changed. */
  readiest: number | undefined;
  /** Workers that this plan stops. */
  readonly stopped: Seat[];
  /** Workers that were draining already. */
  readonly draining: Worker[];
}

/** One worker of a pool on a node: an existing one, or one that this plan starts. */
export interface Seat {
  readonly tenant: Tenant;
  readonly site: Site;
  readonly shape: Resources;
  readonly worker: Worker | undefined;
  /** Why it starts or stops, if not for its pool's share. */
  why: Why | undefined;
}

export type Why =
  | { readonly kind: "first-worker" | "turn" | "force-kill" | "floor" | "share"; readonly for: Tenant }
  | { readonly kind: "surplus" | "sooner" | "no-room" };

export const BUSY_RANK = 5;

/** Lower goes first: planned, waiting, idle, starting, then busy. */
export function stopRank({ worker }: Seat): number {
  switch (worker?.state) {
    case undefined:
      return 0;
    case "waiting":
      return 1;
    case "idle":
      return 2;
    case "starting":
      return 3;
    case "running":
      return 4;
    default:
      return BUSY_RANK;
  }
}

/** It holds no room yet, so giving it up costs nothing. */
export function isPending({ worker }: Seat): boolean {
  return !worker || worker.state === "waiting";
}

/** Others gave way for it, so it stays until it has finished a task. */
export function isOnTurn({ worker, why }: Seat): boolean {
  return worker ? worker.onTurn === true : why?.kind === "turn" || why?.kind === "force-kill";
}

export function mayBeBusy(worker: Worker | undefined): worker is Worker & { state: "busy" | "running" } {
  return worker?.state === "busy" || worker?.state === "running";
}

export function fitsAtOnce(shape: Resources, site: Site): boolean {
  return fits(shape, site.late === NO_RESOURCES ? site.free : minus(site.free, site.late));
}

/** The room that is free, or can be expected to come free. */
export function roomSoon(site: Site): Resources {
  return site.overdue === NO_RESOURCES ? site.free : minus(site.free, site.overdue);
}

/** The cluster as it will be once the plan so far has been carried out. */
export class Draft {
  readonly snapshot: Snapshot;
  readonly sites: Site[];
  readonly tenants: Tenant[];
  /** No worker fits in less room than this. */
  readonly smallestShape: Resources;
  /** Stops of workers that have no seat. */
  readonly otherStops = new Map<string, Stop>();
  /** Counts the workers that were seated, so that a pass can be seen to have changed nothing. */
  changes = 0;
  readonly #siteByNode = new Map<string, Site>();
  readonly #tenantByPool = new Map<string, Tenant>();

  constructor(snapshot: Snapshot) {
    this.snapshot = snapshot;
    const workersByPool = new Map<string, Worker[]>(snapshot.pools.map(({ name }) => [name, []]));
    for (const worker of snapshot.workers) workersByPool.get(worker.pool)?.push(worker);
    const cluster = sum(snapshot.nodes.map(({ capacity }) => capacity));
    for (const [index, pool] of snapshot.pools.entries()) {
      this.#tenantByPool.set(
        pool.name,
        new Tenant(pool, index, workersByPool.get(pool.name) ?? [], snapshot.policy, cluster),
      );
    }
    this.tenants = [...this.#tenantByPool.values()];
    const least = (key: keyof Resources): number => Math.min(...snapshot.pools.map(({ shape }) => shape[key]));
    this.smallestShape = { cpu: least("cpu"), memoryMb: least("memoryMb"), gpu: 0 };
    this.sites = snapshot.nodes.map((node) => this.#addSite(node));
  }

  tenantOf(worker: Worker): Tenant | undefined {
    return this.#tenantByPool.get(worker.pool);
  }

  /** A worker on a node that the snapshot does not list still counts for its pool. */
  siteOf({ node: id }: Worker): Site {
    const known = this.#siteByNode.get(id);
    if (known) return known;
    const nothing = { capacity: NO_RESOURCES, foreign: NO_RESOURCES, labels: {} };
    const site = this.#addSite({ id, ...nothing, eligible: false, draining: false });
    this.sites.push(site);
    return site;
  }

  /** Gives the pool one more worker on the site. One that this plan had stopped there stays instead. */
  add(tenant: Tenant, site: Site, why?: Why): Seat {
    const stopped = site.stopped.findLast(
      (seat) => seat.tenant === tenant && seat.why?.kind !== "force-kill" && fits(seat.shape, site.free),
    );
    const seat = stopped ?? { tenant, site, shape: tenant.pool.shape, worker: undefined, why };
    this.seat(seat, why);
    return seat;
  }

  /** Puts a worker in the plan, or back into it. */
  seat(seat: Seat, why?: Why): void {
    const { site, tenant, shape, worker } = seat;
    const stoppedAt = worker ? site.stopped.indexOf(seat) : -1;
    if (stoppedAt >= 0) {
      site.stopped.splice(stoppedAt, 1);
      if (mayBeBusy(worker)) site.late = minus(site.late, shape);
      if (tenant.isOverdue(worker)) site.overdue = minus(site.overdue, shape);
    }
    seat.why = why;
    site.seats.push(seat);
    site.stoppable = site.readiest = undefined;
    this.changes++;
    site.free = minus(site.free, shape);
    tenant.count++;
    if (isUp(worker)) tenant.up++;
  }

  /** Takes a worker out of the plan: an existing one is stopped. */
  remove(seat: Seat, why: Why): void {
    const { site, tenant, shape, worker } = seat;
    site.seats.splice(site.seats.indexOf(seat), 1);
    site.stoppable = site.readiest = undefined;
    site.free = plus(site.free, shape);
    tenant.count--;
    if (isUp(worker)) tenant.up--;
    if (!worker) return;
    seat.why = why;
    site.stopped.push(seat);
    if (mayBeBusy(worker)) site.late = plus(site.late, shape);
    if (tenant.isOverdue(worker)) site.overdue = plus(site.overdue, shape);
  }

  #addSite(node: Node): Site {
    const free = minus(node.capacity, node.foreign);
    const site = {
      node,
      free,
      late: NO_RESOURCES,
      overdue: NO_RESOURCES,
      seats: [],
      stoppable: undefined,
      readiest: undefined,
      stopped: [],
      draining: [],
    };
    this.#siteByNode.set(node.id, site);
    return site;
  }
}

function isUp(worker: Worker | undefined): boolean {
  return worker?.state === "idle" || mayBeBusy(worker);
}
