import { fits, minus, plus, type Resources } from "../model/resources.js";
import { type Draft, isOnTurn, isPending, roomSoon, type Seat, type Site, stopRank } from "./draft.js";
import { mostUrgent } from "./fill.js";
import { Shortlist } from "./shortlist.js";
import type { Tenant } from "./tenant.js";
import { VALUE_POWER, workOffMs } from "./value.js";
import { cheapestToClear, delayMs, lacking, ordinal, stoppable, totalPrice } from "./victims.js";

/** One step of the search: on one node, some workers give way to others that are worth more. */
interface Exchange {
  readonly site: Site;
  readonly victims: readonly Seat[];
  readonly newcomers: readonly Tenant[];
  readonly score: number;
}

type Price = (seat: Seat, chosen: readonly Seat[]) => number;

const NEVER = Number.POSITIVE_INFINITY;
/** A running worker gives way only to one that is worth this much more: about 7% in completion time. */
const SWITCH_MARGIN = 0.3;
/** A worker that holds no room yet costs nothing to replace; this only keeps near ties from changing the plan. */
const REPLAN_MARGIN = 0.01;

/**
 * Rules 2 and 5: exchanges workers, one node at a time, while the gain exceeds the loss plus the cost of switching.
 * `asIfLaunched` prices the workers that hold no room yet as the next plan will, once they run.
 */
export function exchange(draft: Draft, asIfLaunched: boolean): void {
  const givers = draft.tenants.filter((tenant) => isNegotiable(tenant, tenant.count));
  const hasRival = (tenant: Tenant): boolean => givers.some((giver) => giver !== tenant);
  const claimants = new Set(draft.tenants.filter((tenant) => isClaimant(tenant) && hasRival(tenant)));
  if (claimants.size === 0) return;
  const cheapest = draft.sites.map(cheapestRoomOn);
  const shortlists = new Map<Tenant, Shortlist>();
  for (let tenant = mostUrgent(claimants); tenant; tenant = mostUrgent(claimants)) {
    const claimant = tenant;
    const shortlist = shortlists.get(claimant) ?? shortlistFor(draft, claimant, cheapest);
    shortlists.set(claimant, shortlist);
    const price = priceFor(draft, claimant, asIfLaunched);
    const best = isClaimant(claimant) ? shortlist.best((site) => exchangeOn(draft, site, claimant, price)) : undefined;
    if (best) carryOut(draft, claimant, best);
    else claimants.delete(claimant);
  }
}

function carryOut(draft: Draft, claimant: Tenant, { site, victims, newcomers }: Exchange): void {
  for (const victim of victims) draft.remove(victim, { kind: "share", for: claimant });
  for (const newcomer of newcomers) draft.add(newcomer, site);
}

function isClaimant(tenant: Tenant): boolean {
  return !tenant.demand.held && tenant.wantsMore;
}

/** Whether the pool's `k`-th worker is one that sharing may take: guarantees are not traded. */
function isNegotiable({ demand: { held, floor, active } }: Tenant, k: number): boolean {
  return !held && k > floor && !(k === 1 && active);
}

/** The least that room on the site is worth to a pool that could give it up. */
function cheapestRoomOn(site: Site): number {
  let least = NEVER;
  for (const { tenant } of stoppable(site)) {
    if (isNegotiable(tenant, tenant.count)) least = Math.min(least, tenant.value(tenant.count) / tenant.size);
  }
  return least;
}

/** Rule 6: the nodes where the least room is lacking, and is the cheapest, come first. */
function shortlistFor(draft: Draft, claimant: Tenant, cheapest: readonly number[]): Shortlist {
  const { shape } = claimant.pool;
  const slight = claimant.urgency / 1000;
  return new Shortlist(draft.sites, (site, index) => {
    if (!claimant.mayUse(site.node)) return NEVER;
    return lacking(shape, site) * ((cheapest[index] ?? NEVER) + slight);
  });
}

/** What it costs to stop a worker for the claimant: its value to its own pool, and the cost of switching. */
function priceFor({ snapshot: { gate } }: Draft, claimant: Tenant, asIfLaunched: boolean): Price {
  const { pool, count, isPatient } = claimant;
  // A start-up adds to the claimant's completion time, and value goes with a power of that.
  const switching = 1 + SWITCH_MARGIN + (VALUE_POWER * pool.startupMs) / workOffMs(pool, count + 1);
  const trifle = claimant.value(count + 1) * 1e-9;
  return (seat, chosen) => {
    const { tenant, worker } = seat;
    const k = ordinal(seat, chosen);
    if (tenant === claimant || !isNegotiable(tenant, k) || isOnTurn(seat) || tenant.isOverdue(worker)) return NEVER;
    if (isPending(seat) && !asIfLaunched) return tenant.value(k) * (1 + REPLAN_MARGIN);
    if (gate === "open" && !isPatient && !tenant.isSpare(k)) return tenant.value(k) * switching;
    // A stream's spare worker is needed again soon, so a pool that can wait leaves it alone.
    const unmissed = tenant.isSpare(k) && (tenant.pool.publishRate === 0 || !isPatient);
    return unmissed && (gate === "open" || worker?.state === "idle") ? trifle * stopRank(seat) : NEVER;
  };
}

function exchangeOn(draft: Draft, site: Site, claimant: Tenant, price: Price): Exchange | undefined {
  const { shape, startupMs } = claimant.pool;
  const victims = cheapestToClear(shape, roomSoon(site), stoppable(site), price);
  if (!victims) return undefined;
  const room = victims.reduce((free, victim) => plus(free, victim.shape), minus(roomSoon(site), shape));
  const { gain, newcomers } = refill(claimant, room, fillersOf(draft, site, room, victims));
  const loss = totalPrice(victims, price);
  if (gain <= loss) return undefined;

  const horizonMs = Math.max(workOffMs(claimant.pool, claimant.count + 1), startupMs);
  const lateness = 1 + delayMs(draft, site, shape, victims) / horizonMs;
  const upheaval = victims.reduce((total, victim) => total + 0.01 * stopRank(victim), 1);
  return { site, victims, newcomers, score: (gain - loss) / lateness / upheaval };
}

/** The pools that could use `room`. A pool is not stopped to make room for itself. */
function fillersOf({ tenants, smallestShape }: Draft, site: Site, room: Resources, victims: readonly Seat[]): Tenant[] {
  if (!fits(smallestShape, room)) return [];
  return tenants.filter(
    (tenant) =>
      fits(tenant.pool.shape, room) &&
      isClaimant(tenant) &&
      tenant.mayUse(site.node) &&
      !victims.some((victim) => victim.tenant === tenant),
  );
}

/** The claimant's worker, and then the most valuable ones that fit in the room that it leaves. */
function refill(claimant: Tenant, left: Resources, fillers: readonly Tenant[]): { gain: number; newcomers: Tenant[] } {
  const newcomers: Tenant[] = [];
  let gain = 0;
  let room = left;
  for (let next: Tenant | undefined = claimant; next; ) {
    newcomers.push(next);
    gain += next.value(++next.count);
    next = mostUrgent(fillers.filter((tenant) => tenant.wantsMore && fits(tenant.pool.shape, room)));
    if (next) room = minus(room, next.pool.shape);
  }
  for (const tenant of newcomers) tenant.count--;
  return { gain, newcomers };
}
