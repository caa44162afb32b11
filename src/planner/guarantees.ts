import { BUSY_RANK, type Draft, isOnTurn, isPending, type Seat, type Site, stopRank, type Why } from "./draft.js";
import { mostSimilar, sitesWithRoom } from "./fill.js";
import { Shortlist } from "./shortlist.js";
import type { Tenant } from "./tenant.js";
import { cheapestToClear, delayMs, drainMs, lacking, ordinal, stoppable, totalPrice } from "./victims.js";

/** Where a worker can go, and who has to make room for it. */
interface Opening {
  readonly site: Site;
  readonly victims: readonly Seat[];
  readonly score: number;
}

/** Whether a pool may lose its `k`-th worker. */
type Allowance = (seat: Seat, k: number) => boolean;

/** How many nodes are tried for moving other pools' only workers out of the way. */
const RELOCATION_TRIES = 8;
const FAIR_CHOICE = 64;

const any: Allowance = (seat) => !isOnTurn(seat);
const anyButLast: Allowance = (seat, k) => any(seat, k) && (k > 1 || !seat.tenant.demand.active);
const aboveFloor: Allowance = (seat, k) =>
  anyButLast(seat, k) && !seat.tenant.demand.held && k > seat.tenant.demand.floor;

/** Rule 4: every pool with tasks gets a worker, the longest starved first. */
export function placeFirstWorkers(draft: Draft): void {
  const lacking = draft.tenants.filter((tenant) => tenant.lacksFirstWorker);
  lacking.sort((a, b) => b.pool.starvedForMs - a.pool.starvedForMs || b.size - a.size);
  for (const tenant of lacking) {
    // Only a pool that is known to have tasks may disturb a held one.
    const { held } = tenant.demand;
    const opening = freeOpening(draft, tenant) ?? openings(draft, tenant, held ? aboveFloor : anyButLast)[0];
    if (opening) {
      take(draft, opening, { kind: "first-worker", for: tenant });
    } else if (!held && draft.snapshot.gate === "open" && !relocate(draft, tenant) && isDueATurn(draft, tenant)) {
      const [turn] = openings(draft, tenant, turnAllowance(tenant));
      if (turn) take(draft, turn, { kind: "turn", for: tenant });
    }
  }
}

/** Raises pools to their `min`, pin or due time, a worker each in turn, so evenly where there is not room for all. */
export function placeFloors(draft: Draft): void {
  const short = new Set(draft.tenants.filter(({ count, demand }) => count < demand.floor));
  const shortlists = new Map<Tenant, Shortlist>();
  const contested = (tenant: Tenant): Opening | undefined => {
    const find = (site: Site): Opening | undefined => openingOn(draft, site, tenant, aboveFloor);
    const cost = (site: Site): number => -(find(site)?.score ?? Number.NEGATIVE_INFINITY);
    const shortlist = shortlists.get(tenant) ?? new Shortlist(draft.sites, cost);
    shortlists.set(tenant, shortlist);
    return shortlist.best(find);
  };
  while (short.size > 0) {
    for (const tenant of short) {
      const opening = (shortlists.has(tenant) ? undefined : freeOpening(draft, tenant)) ?? contested(tenant);
      if (opening) take(draft, opening, { kind: "floor", for: tenant });
      if (!opening || tenant.count >= tenant.demand.floor) short.delete(tenant);
    }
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

function take(draft: Draft, { site, victims }: Opening, why: Why & { for: Tenant }): Seat {
  for (const victim of victims) draft.remove(victim, why);
  return draft.add(why.for, site, why);
}

/** First workers may all fit if those in the way move to other nodes. A try that fails is undone. */
function relocate(draft: Draft, tenant: Tenant): boolean {
  const { changes } = draft;
  for (const first of openings(draft, tenant, any).slice(0, RELOCATION_TRIES)) {
    const undo: (() => void)[] = [];
    const tryOut = (claimant: Tenant, opening: Opening | undefined): boolean => {
      if (!opening) return false;
      const before = opening.victims.map((victim) => ({ victim, why: victim.why }));
      const why = { kind: "first-worker", for: claimant } as const;
      const added = take(draft, opening, why);
      undo.unshift(() => {
        draft.remove(added, why);
        for (const { victim, why } of before) draft.seat(victim, why);
      });
      return true;
    };
    tryOut(tenant, first);
    const allMoved = [...new Set(first.victims.map((victim) => victim.tenant))]
      .filter(({ count, demand }) => count === 0 && demand.active)
      .every((other) => other.lacksFirstWorker && tryOut(other, openings(draft, other, anyButLast)[0]));
    if (allMoved) return true;
    for (const step of undo) step();
  }
  draft.changes = changes;
  return false;
}

function freeOpening(draft: Draft, tenant: Tenant): Opening | undefined {
  const site = mostSimilar(tenant.pool.shape, sitesWithRoom(tenant, draft.sites, true));
  return site && { site, victims: [], score: 0 };
}

/** The best first. A large cluster is searched from the nodes that lack the least, until there is a fair choice. */
function openings(draft: Draft, tenant: Tenant, allowed: Allowance): Opening[] {
  const ranked = draft.sites.map((site) => {
    site.readiest ??= site.seats.reduce((least, seat) => Math.min(least, stopRank(seat)), BUSY_RANK);
    return { site, cost: lacking(tenant.pool.shape, site) * (1 + site.readiest) };
  });
  const found: Opening[] = [];
  for (const { site } of ranked.sort((a, b) => a.cost - b.cost)) {
    const opening = openingOn(draft, site, tenant, allowed);
    if (opening && found.push(opening) === FAIR_CHOICE) break;
  }
  return found.sort((a, b) => b.score - a.score);
}

/** Rule 6: an opening is better where less has to stop, and where its room comes sooner. */
function openingOn(draft: Draft, site: Site, tenant: Tenant, allowed: Allowance): Opening | undefined {
  if (!tenant.mayUse(site.node)) return undefined;
  const { gate, policy } = draft.snapshot;
  const { shape, startupMs } = tenant.pool;
  const usualWaitMs = startupMs + policy.scaleAfterMs + 1;
  const victims = cheapestToClear(shape, site.free, stoppable(site), (seat, chosen) => {
    const k = ordinal(seat, chosen);
    const unmissed = isPending(seat) || (seat.worker?.state === "idle" && seat.tenant.isSpare(k));
    if (seat.tenant === tenant || !allowed(seat, k) || !(unmissed || gate === "open")) return Number.POSITIVE_INFINITY;
    return disturbance(seat, k) * (usualWaitMs + drainMs(seat.worker, seat.tenant));
  });
  if (!victims) return undefined;
  const disturbed = totalPrice(victims, (seat, chosen) => disturbance(seat, ordinal(seat, chosen)));
  return { site, victims, score: -(disturbed + tenant.size) * (usualWaitMs + delayMs(draft, site, shape, victims)) };
}

/** What stopping a pool's `k`-th worker costs: its share of the cluster, weighted by how much the pool would miss it. */
function disturbance(seat: Seat, k: number): number {
  const { tenant } = seat;
  if (k === 1 && tenant.demand.active) return 1000 * tenant.size;
  const missed = tenant.demand.held || k <= tenant.demand.floor ? 10 : tenant.isSpare(k) ? 0.015 : 0.15;
  return missed * (1 + stopRank(seat) + 1 / k) * tenant.size;
}
