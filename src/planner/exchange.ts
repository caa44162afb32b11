import { fits, minus, plus, type Resources } from "../model/resources.js";
import { type Draft, isPending, roomSoon, type Seat, type Site, stopRank } from "./draft.js";
import { fill, mostUrgent } from "./fill.js";
import type { Tenant } from "./tenant.js";
import { T } from "./tuning.js";
import { workOffMs } from "./value.js";
import { cheapestToClear, delayMs, ordinal, stoppable } from "./victims.js";

/** One step of the search: on one node, some workers give way to others that are worth more. */
interface Exchange {
  readonly site: Site;
  readonly victims: readonly Seat[];
  readonly newcomers: readonly Tenant[];
  readonly score: number;
}

/** Every exchange raises the plan's value, so the search ends by itself; this only bounds its time. */
const MAX_ROUNDS = 30;
/** In a cluster larger than this, a pool takes the best of a few exchanges rather than of all. */
const SMALL_CLUSTER = 32;
const FEW = 3;

/** Rules 2 and 5: exchanges workers, one node at a time, while the gain exceeds the loss plus the cost of switching. */
export function exchange(draft: Draft): void {
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const claimants = new Map<Tenant, Site[] | undefined>();
    for (const tenant of draft.tenants) if (isClaimant(tenant)) claimants.set(tenant, undefined);
    let changed = false;
    for (let tenant = mostUrgent(claimants.keys()); tenant; tenant = mostUrgent(claimants.keys())) {
      const sites = claimants.get(tenant) ?? promisingSites(draft, tenant);
      const best = isClaimant(tenant) ? bestExchange(draft, tenant, sites) : undefined;
      if (!best) {
        claimants.delete(tenant);
        continue;
      }
      claimants.set(tenant, sites);
      for (const victim of best.victims) draft.remove(victim, { kind: "share", for: tenant });
      for (const newcomer of best.newcomers) draft.add(newcomer, best.site);
      changed = true;
    }
    if (!changed) return;
    fill(draft);
  }
}

function isClaimant(tenant: Tenant): boolean {
  return !tenant.demand.held && tenant.wantsMore;
}

/** The sites that the pool may use, those that lack the least room last. */
function promisingSites(draft: Draft, tenant: Tenant): Site[] {
  const { cpu, memoryMb } = tenant.pool.shape;
  const covered = ({ free }: Site): number => Math.min(free.cpu / cpu, free.memoryMb / memoryMb);
  return draft.sites.filter(({ node }) => tenant.mayUse(node)).sort((a, b) => covered(a) - covered(b));
}

/** Drops from `sites` those where the pool has nothing to gain. */
function bestExchange(draft: Draft, claimant: Tenant, sites: Site[]): Exchange | undefined {
  const enough = draft.sites.length > SMALL_CLUSTER ? FEW : SMALL_CLUSTER;
  const fillers = draft.tenants.filter((tenant) => !tenant.demand.held && tenant.count < tenant.demand.ceiling);
  const found: Exchange[] = [];
  while (found.length < enough) {
    const site = sites.pop();
    if (!site) break;
    const candidate = exchangeOn(draft, site, claimant, fillers);
    if (candidate) found.push(candidate);
  }
  found.sort((a, b) => a.score - b.score);
  for (const { site } of found) sites.push(site);
  return found.at(-1);
}

function exchangeOn(draft: Draft, site: Site, claimant: Tenant, fillers: readonly Tenant[]): Exchange | undefined {
  const { shape, startupMs } = claimant.pool;
  const switching = 1 + T.margin + (T.switchCost * startupMs) / workOffMs(claimant.pool, claimant.count + 1);
  const mayDisturb = draft.snapshot.gate === "open" && !claimant.isPatient;
  const price = (seat: Seat, chosen: readonly Seat[]): number => {
    const { tenant } = seat;
    const k = ordinal(seat, chosen);
    const { held, floor, active } = tenant.demand;
    if (tenant === claimant || held || k <= floor || (k === 1 && active)) return Number.POSITIVE_INFINITY;
    if (isPending(seat)) return tenant.value(k) * 1.000001;
    if (tenant.isOverdue(seat.worker)) return Number.POSITIVE_INFINITY;
    if (mayDisturb) return tenant.value(k) * switching;
    const unmissed = tenant.isSpare(k) && (tenant.pool.publishRate === 0 || !claimant.isPatient);
    const switchable = draft.snapshot.gate === "open" || seat.worker?.state === "idle";
    return unmissed && switchable ? 0 : Number.POSITIVE_INFINITY;
  };
  const victims = cheapestToClear(shape, roomSoon(site), stoppable(site), price);
  if (!victims) return undefined;

  let room = minus(roomSoon(site), shape);
  let loss = 0;
  let ranks = 0;
  for (const [index, victim] of victims.entries()) {
    loss += price(victim, victims.slice(0, index));
    ranks += stopRank(victim);
    room = plus(room, victim.shape);
  }
  const others = fillers.filter(
    (tenant) =>
      fits(tenant.pool.shape, room) && tenant.mayUse(site.node) && !victims.some((victim) => victim.tenant === tenant),
  );
  const { gain, newcomers } = refill(claimant, room, others);
  if (gain <= loss) return undefined;
  const horizonMs = Math.max(workOffMs(claimant.pool, claimant.count + 1), startupMs);
  const discount = 1 + (T.delay * delayMs(draft, site, shape, victims)) / horizonMs;
  return { site, victims, newcomers, score: (gain - loss) / discount / (1 + 0.01 * ranks) };
}

/** The claimant's worker, and then the most valuable ones that fit in the room that it leaves. */
function refill(claimant: Tenant, left: Resources, others: readonly Tenant[]): { gain: number; newcomers: Tenant[] } {
  const newcomers: Tenant[] = [];
  let gain = 0;
  let room = plus(left, claimant.pool.shape);
  for (let next: Tenant | undefined = claimant; next; ) {
    newcomers.push(next);
    gain += next.value(++next.count);
    room = minus(room, next.pool.shape);
    next = mostUrgent(others.filter((tenant) => tenant.wantsMore && fits(tenant.pool.shape, room)));
  }
  for (const tenant of newcomers) tenant.count--;
  return { gain, newcomers };
}
