import type { Draft } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { mayGrow } from "../policy/may-grow.js";
import { type Claim, isShared } from "../policy/may-stop.js";
import type { PoolKind } from "../pool-kind.js";
import { ByUrgency } from "../search/by-urgency.js";
import { bestFirst, type Exchange, exchangeOn } from "../search/exchanges.js";
import { breadthFor, Shortlist } from "../search/shortlist.js";
import { KnownCosts, VictimSearch } from "../search/victims.js";
import { STEPS } from "../tuning.js";

// Rules 2 and 5: workers are exchanged, one node at a time, while the gain exceeds the loss plus the cost of switching.

/** Serves the most urgent pool first, each time on the node that suits it best. */
export function exchange(draft: Draft): void {
  const claimants = claimantsOf(draft);
  if (!claimants) return;
  const breadth = breadthFor(new Set(claimants.pools.map(({ kind }) => kind)).size);
  const classOf = classes(draft, () => new Shortlist(draft, breadth, bestFirst));
  const finished = new Set<DraftPool>();
  for (;;) {
    const pool = claimants.pools.find((other) => !finished.has(other));
    if (!pool || !draft.steps.mayGoOn()) return;
    draft.steps.spend(finished.size);
    const { shared: shortlist, costs } = classOf(pool);
    const search = new VictimSearch(draft, { kind: "share", for: pool }, costs);
    const best = shortlist.best(pool, (node) => exchangeOn(search, node, claimants.pools));
    if (best) claimants.update(carryOut(draft, best));
    else finished.add(pool);
  }
}

/**
 * Makes the exchanges that are left, node by node. That finds the same ones, and is several times faster where they are
 * few, since a node's workers are read from memory once for all pools.
 */
export function sweep(draft: Draft, pricing: Pick<Claim, "asIfLaunched" | "pastMargin">): void {
  const claimants = claimantsOf(draft);
  if (!claimants) return;
  const classOf = classes(draft, () => ({}));
  const leaders = (): VictimSearch[] => {
    draft.steps.spend(STEPS.askPolicy * claimants.pools.length);
    const seen = new Set<object>();
    const searches: VictimSearch[] = [];
    for (const pool of claimants.pools) {
      const { shared, costs } = classOf(pool);
      if (!seen.has(shared)) searches.push(new VictimSearch(draft, { kind: "share", for: pool, ...pricing }, costs));
      seen.add(shared);
    }
    return searches;
  };
  let searches = leaders();
  for (const node of draft.nodes) {
    for (let at = 0; at < searches.length; at++) {
      if (!draft.steps.mayGoOn()) return;
      const found = exchangeOn(searches[at] as VictimSearch, node, claimants.pools);
      if (!found) continue;
      claimants.update(carryOut(draft, found));
      [searches, at] = [leaders(), -1];
    }
  }
}

/** The pools that could grow, unless none has a rival to take from. */
function claimantsOf(draft: Draft): ByUrgency | undefined {
  const givers = draft.pools.filter((pool) => isShared(pool, pool.count));
  if (!draft.pools.some((pool) => isClaimant(pool) && givers.some((giver) => giver !== pool))) return undefined;
  draft.steps.enter("exchange");
  return new ByUrgency(draft.pools, isClaimant);
}

function isClaimant(pool: DraftPool): boolean {
  return !pool.demand.held && mayGrow(pool);
}

/**
 * What the most urgent pool of a kind cannot get on a node, no other of that kind can, so they share one search. Those
 * that can wait may stop fewer workers, and so share another.
 */
function classes<T>(draft: Draft, create: () => T): (pool: DraftPool) => { shared: T; costs: KnownCosts } {
  const group = () => ({ byKind: new Map<PoolKind, { shared: T; costs: KnownCosts }>(), costs: new KnownCosts(draft) });
  const [canWait, cannotWait] = [group(), group()];
  return ({ kind, clearsBacklogSoon }) => {
    const { byKind, costs } = clearsBacklogSoon ? canWait : cannotWait;
    const found = byKind.get(kind) ?? { shared: create(), costs };
    byKind.set(kind, found);
    return found;
  };
}

/** Gives the pools whose counts have changed. */
function carryOut(draft: Draft, { claimant, node, victims, newcomers }: Exchange): Set<DraftPool> {
  for (const victim of victims) draft.remove(victim, { kind: "share", for: claimant });
  for (const newcomer of newcomers) draft.add(newcomer, node);
  return new Set([...victims.map(({ pool }) => pool), ...newcomers]);
}
