import { type Draft, isPending, type Seat, type Site, stopRank, type Why } from "./draft.js";
import { mostSimilar, sitesWithRoom } from "./fill.js";
import type { Tenant } from "./tenant.js";
import { cheapestToClear, delayMs, drainMs, ordinal, stoppable } from "./victims.js";

/** Where a worker can go, and who has to make room for it. */
interface Opening {
  readonly site: Site;
  readonly victims: readonly Seat[];
  readonly cost: number;
}

/** Whether a pool may lose its `k`-th worker. */
type Allowance = (seat: Seat, k: number) => boolean;

/** How many nodes are tried for moving other pools' only workers out of the way. */
const RELOCATION_TRIES = 8;

const anyButLast: Allowance = ({ tenant }, k) => k > 1 || !tenant.demand.active;
const aboveFloor: Allowance = (seat, k) =>
  anyButLast(seat, k) && !seat.tenant.demand.held && k > seat.tenant.demand.floor;

/** Rule 4: every pool with tasks gets a worker, the longest starved first. */
export function placeFirstWorkers(draft: Draft): void {
  const lacking = draft.tenants.filter((tenant) => tenant.lacksFirstWorker);
  lacking.sort((a, b) => b.pool.starvedForMs - a.pool.starvedForMs || b.size - a.size);
  for (const tenant of lacking) {
    const why: Why = { kind: "first-worker", for: tenant };
    // Only a pool that is known to have tasks may disturb a held one.
    if (place(draft, tenant, why, tenant.demand.held ? aboveFloor : anyButLast)) continue;
    if (draft.snapshot.gate !== "open" || tenant.demand.held || relocate(draft, tenant, why)) continue;
    if (isDueATurn(draft, tenant)) place(draft, tenant, { kind: "turn", for: tenant }, turnAllowance(tenant));
  }
}

/** Raises pools to their `min`, pin or due time, evenly where there is not room for all. */
export function placeFloors(draft: Draft): void {
  let short = draft.tenants;
  while (short.length > 0) {
    short = short.filter(
      (tenant) =>
        tenant.count < tenant.demand.floor && place(draft, tenant, { kind: "floor", for: tenant }, aboveFloor),
    );
  }
}

/** Turns are taken by pills too, so `force-kill-after=never` does not end them. */
export function turnAfterMs({ snapshot: { policy } }: Draft): number {
  return Number.isFinite(policy.forceKillAfterMs) ? policy.forceKillAfterMs : 2 * policy.scaleAfterMs;
}

function isDueATurn(draft: Draft, { pool }: Tenant): boolean {
  return pool.starvedForMs > 0 && pool.starvedForMs >= turnAfterMs(draft);
}

/** A last worker may be taken, unless it is itself only just coming to a pool that has starved for as long. */
export function turnAllowance(claimant: Tenant): Allowance {
  return (seat, k) =>
    anyButLast(seat, k) || !isPending(seat) || seat.tenant.pool.starvedForMs < claimant.pool.starvedForMs;
}

function place(draft: Draft, tenant: Tenant, why: Why, allowed: Allowance): boolean {
  const site = mostSimilar(tenant.pool.shape, sitesWithRoom(tenant, draft.sites, true));
  const opening = site ? { site, victims: [], cost: 0 } : openings(draft, tenant, allowed)[0];
  if (opening) take(draft, tenant, opening, why);
  return opening !== undefined;
}

function take(draft: Draft, tenant: Tenant, { site, victims }: Opening, why: Why): Seat {
  for (const victim of victims) draft.remove(victim, why);
  return draft.add(tenant, site, why);
}

/** First workers may all fit if those in the way move to other nodes. */
function relocate(draft: Draft, tenant: Tenant, why: Why): boolean {
  for (const opening of openings(draft, tenant, () => true).slice(0, RELOCATION_TRIES)) {
    const steps: { victims: readonly Seat[]; whys: (Why | undefined)[]; added: Seat }[] = [];
    const step = (pool: Tenant, at: Opening | undefined): boolean => {
      if (!at) return false;
      const whys = at.victims.map((victim) => victim.why);
      steps.push({
        victims: at.victims,
        whys,
        added: take(draft, pool, at, { ...why, kind: "first-worker", for: pool }),
      });
      return true;
    };
    step(tenant, opening);
    const moved = [...new Set(opening.victims.map((victim) => victim.tenant))]
      .filter(({ count, demand }) => count === 0 && demand.active)
      .every((other) => other.lacksFirstWorker && step(other, openings(draft, other, anyButLast)[0]));
    if (moved) return true;
    for (const { victims, whys, added } of steps.reverse()) {
      draft.remove(added, why);
      for (const [index, victim] of victims.entries()) draft.seat(victim, whys[index]);
    }
  }
  return false;
}

/** Rule 6: the best first. That is where the least has to stop, and where room comes soonest. */
function openings(draft: Draft, tenant: Tenant, allowed: Allowance): Opening[] {
  const { gate } = draft.snapshot;
  const { shape, startupMs } = tenant.pool;
  const price = (seat: Seat, chosen: readonly Seat[]): number => {
    const k = ordinal(seat, chosen);
    const disturbs = !isPending(seat) && !(seat.worker?.state === "idle" && seat.tenant.isSpare(k));
    if (seat.tenant === tenant || !allowed(seat, k) || (disturbs && gate !== "open")) return Number.POSITIVE_INFINITY;
    return disturbance(seat, k) * (1 + drainMs(draft, seat.worker) / (startupMs + draft.snapshot.policy.scaleAfterMs));
  };
  const found: Opening[] = [];
  for (const site of draft.sites) {
    const victims = tenant.mayUse(site.node) && cheapestToClear(shape, site.free, stoppable(site), price);
    if (!victims) continue;
    const stopped = victims.reduce(
      (total, seat, index) => total + disturbance(seat, ordinal(seat, victims.slice(0, index))),
      0,
    );
    const waitMs = delayMs(draft, site, shape, victims) + startupMs + draft.snapshot.policy.scaleAfterMs;
    found.push({ site, victims, cost: (stopped + tenant.size) * waitMs });
  }
  return found.sort((a, b) => a.cost - b.cost);
}

/** What stopping a worker costs, as a share of the cluster, weighted by how much its pool would miss it. */
function disturbance(seat: Seat, k: number): number {
  const { tenant } = seat;
  if (k === 1 && tenant.demand.active) return 1000 * tenant.size;
  if (tenant.demand.held || k <= tenant.demand.floor) return 30 * tenant.size;
  return (tenant.isSpare(k) ? 0.1 : 1) * (1 + stopRank(seat) + 1 / k) * 0.15 * tenant.size;
}
