import { dominantShare, fits, minus, plus } from "../model/resources.js";
import type { Worker } from "../model/snapshot.js";
import { type Draft, fitsAtOnce, isPending, mayBeBusy, roomSoon, type Seat, stopRank } from "./draft.js";
import { stopMethod } from "./reasons.js";

/** Seats the workers that may stay, and stops those that must go whatever their pool needs. */
export function seatExisting(draft: Draft): void {
  const waiting: Seat[] = [];
  for (const worker of draft.snapshot.workers) {
    const site = draft.siteOf(worker);
    const tenant = draft.tenantOf(worker);
    const reason = worker.state === "draining" ? undefined : reasonToRetire(draft, worker);
    if (reason) {
      // A drain or a roll is no reason to cut a task short. Only an orphan, which has no figures, may be killed.
      const gently = site.node.draining || tenant?.pool.ready !== null;
      const how = gently ? "pill" : stopMethod(draft, worker);
      draft.otherStops.set(worker.id, { worker: worker.id, how, reason });
    }
    if (worker.state === "draining" || reason) {
      if (worker.state === "waiting") continue;
      site.draining.push(worker);
      if (!reason || mayBeBusy(worker)) site.late = plus(site.late, worker.shape);
      if (tenant?.isOverdue(worker)) site.overdue = plus(site.overdue, worker.shape);
    } else if (!tenant) {
      site.free = minus(site.free, worker.shape);
    } else if (worker.state === "waiting") {
      waiting.push({ tenant, site, shape: worker.shape, worker, why: undefined });
    } else {
      draft.seat({ tenant, site, shape: worker.shape, worker, why: undefined });
    }
  }
  for (const seat of waiting) keepIfStillWanted(draft, seat);
}

function reasonToRetire(draft: Draft, worker: Worker): string | undefined {
  const { gate, pools } = draft.snapshot;
  const tenant = draft.tenantOf(worker);
  if (worker.fixed || tenant?.pool.paused) return undefined;
  const { node } = draft.siteOf(worker);
  if (node.draining) return `node ${node.name ?? node.id} is draining`;
  if (worker.retire !== undefined) return worker.retire;
  // No pools at all is more likely a fault than a wish.
  if (!tenant && gate === "open" && pools.length > 0) return `an orphan: pool ${worker.pool} no longer exists`;
  return undefined;
}

function keepIfStillWanted(draft: Draft, seat: Seat): void {
  const { tenant, site, shape } = seat;
  const isGuaranteed = tenant.count < Math.max(1, tenant.demand.floor);
  const hasRoom = tenant.mayUse(site.node) && fits(shape, isGuaranteed ? site.free : roomSoon(site));
  const heldAsItIs = tenant.demand.held && tenant.pool.excluded === undefined;
  const wanted = heldAsItIs || tenant.count < tenant.demand.ceiling;
  draft.seat(seat);
  if (!(hasRoom && wanted) && !seat.worker?.fixed) draft.remove(seat, { kind: hasRoom ? "surplus" : "no-room" });
}

/** Rule 3: stops the workers beyond what a pool's peak task count, or its `max`, allows. */
export function stopSurplus(draft: Draft): void {
  const over = draft.tenants.filter(({ count, demand }) => count > demand.most);
  if (over.length === 0) return;
  const emptiness = ({ site }: Seat): number => dominantShare(site.free, site.node.capacity);
  const seats = draft.sites
    .flatMap((site) => site.seats)
    .filter(({ tenant, worker }) => tenant.count > tenant.demand.most && !worker?.fixed)
    // Emptying the emptiest nodes leaves room in large pieces.
    .sort((a, b) => stopRank(a) - stopRank(b) || emptiness(b) - emptiness(a));
  for (const seat of seats) {
    if (seat.tenant.count > seat.tenant.demand.most) draft.remove(seat, { kind: "surplus" });
  }
}

/** Whether a worker that holds no room yet has to wait for tasks on its node to end. */
export function isBlocked(seat: Seat): boolean {
  const { site } = seat;
  if (!isPending(seat) || site.draining.length + site.stopped.length === 0) return false;
  let free = site.free;
  for (const other of site.seats.slice(site.seats.indexOf(seat))) if (isPending(other)) free = plus(free, other.shape);
  return !fitsAtOnce(seat.shape, { ...site, free });
}
