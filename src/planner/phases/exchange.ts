import type { Draft } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { mayGrow } from "../policy/may-grow.js";
import { isShared } from "../policy/may-stop.js";
import type { PoolKind } from "../pool-kind.js";
import { ByUrgency } from "../search/by-urgency.js";
import { bestFirst, type Exchange, exchangeOn } from "../search/exchanges.js";
import { breadthFor, Shortlist } from "../search/shortlist.js";
import { KnownCosts, VictimSearch } from "../search/victims.js";

/**
 * Rules 2 and 5: exchanges workers, one node at a time, while the gain exceeds the loss plus the cost of switching.
 * `asIfLaunched` prices the workers that hold no room yet as the next plan will, once they run.
 */
export function exchange(draft: Draft, asIfLaunched: boolean): void {
  const givers = draft.pools.filter((pool) => isShared(pool, pool.count));
  const claimants = new ByUrgency(draft.pools, isClaimant);
  const finished = new Set(claimants.pools.filter((pool) => !givers.some((giver) => giver !== pool)));
  if (finished.size === claimants.pools.length) return;
  draft.steps.enter("exchange");
  const searchFor = searches(draft, claimants.pools);
  for (;;) {
    const pool = claimants.pools.find((other) => !finished.has(other));
    if (!pool || !draft.steps.mayGoOn()) return;
    draft.steps.spend(finished.size);
    const { shortlist, costs } = searchFor(pool);
    const search = new VictimSearch(draft, { kind: "share", for: pool, asIfLaunched }, costs);
    const best = shortlist.best(pool, (node) => exchangeOn(search, node, claimants.pools));
    if (best) claimants.update(carryOut(draft, pool, best));
    else finished.add(pool);
  }
}

function isClaimant(pool: DraftPool): boolean {
  return !pool.demand.held && mayGrow(pool);
}

/**
 * What the most urgent pool of a kind cannot get on a node, no other of that kind can, so they share a list. Those that
 * can wait may stop fewer workers, and so share another.
 */
function searches(draft: Draft, pools: readonly DraftPool[]) {
  const breadth = breadthFor(new Set(pools.map(({ kind }) => kind)).size);
  const shared = () => ({ lists: new Map<PoolKind, Shortlist<Exchange>>(), costs: new KnownCosts(draft) });
  const [canWait, cannotWait] = [shared(), shared()];
  return ({ kind, clearsBacklogSoon }: DraftPool): { shortlist: Shortlist<Exchange>; costs: KnownCosts } => {
    const { lists, costs } = clearsBacklogSoon ? canWait : cannotWait;
    const shortlist = lists.get(kind) ?? new Shortlist(draft, breadth, bestFirst);
    lists.set(kind, shortlist);
    return { shortlist, costs };
  };
}

/** Gives the pools whose counts have changed. */
function carryOut(draft: Draft, claimant: DraftPool, { node, victims, newcomers }: Exchange): Set<DraftPool> {
  for (const victim of victims) draft.remove(victim, { kind: "share", for: claimant });
  for (const newcomer of newcomers) draft.add(newcomer, node);
  return new Set([...victims.map(({ pool }) => pool), ...newcomers]);
}
