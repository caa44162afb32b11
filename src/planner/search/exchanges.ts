import { fits, minus } from "../../model/resources.js";
import { type Draft, type DraftNode, hasPlaceOn, type Placement, roomSoon, stopRank } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { delayMs } from "../policy/drain.js";
import { mayGrow } from "../policy/may-grow.js";
import { TIER } from "../policy/may-stop.js";
import { workOffMs } from "../policy/value.js";
import { STOP_RANK_PENALTY } from "../tuning.js";
import { type Clearing, totalCost } from "./cheapest-to-clear.js";
import type { VictimSearch } from "./victims.js";

/** One step of the search: on one node, some workers give way to others that are worth more. */
export interface Exchange {
  readonly claimant: DraftPool;
  readonly node: DraftNode;
  readonly victims: readonly Placement[];
  readonly newcomers: readonly DraftPool[];
  readonly score: number;
}

export function bestFirst(a: Exchange, b: Exchange): number {
  return b.score - a.score;
}

/**
 * The exchange that gets the claimant a worker on the node, if it gains more than it loses. `growing` are the pools
 * that could use the room left over, the most urgent first.
 */
export function exchangeOn(search: VictimSearch, node: DraftNode, growing: readonly DraftPool[]): Exchange | undefined {
  const { draft, claim } = search;
  const claimant = claim.for;
  const { shape, startupMs } = claimant.spec;
  const clearing = search.on(node, roomSoon(node));
  if (!clearing) return undefined;
  const { victims, costs } = clearing;
  const { gain, newcomers } = refill(draft, node, clearing, claimant, growing);
  const loss = totalCost(costs, TIER.needed);
  if (gain <= loss) return undefined;

  const horizonMs = Math.max(workOffMs(claimant.spec, claimant.count + 1), startupMs);
  const lateness = 1 + delayMs(node, shape, victims) / horizonMs;
  const disruption = victims.reduce((total, victim) => total + STOP_RANK_PENALTY * stopRank(victim), 1);
  return { claimant, node, victims, newcomers, score: (gain - loss) / lateness / disruption };
}

/** The claimant's worker, and then the most valuable ones that fit in the room that it leaves. */
function refill(
  { smallestShape, steps }: Draft,
  node: DraftNode,
  clearing: Clearing<Placement>,
  claimant: DraftPool,
  growing: readonly DraftPool[],
): { gain: number; newcomers: DraftPool[] } {
  const { victims } = clearing;
  let { room } = clearing;
  const newcomers: DraftPool[] = [];
  /** The pools among them. Each count is raised meanwhile, so their urgency is no longer as `growing` has it. */
  const chosen: DraftPool[] = [];
  // A pool is not stopped to make room for itself.
  const mayJoin = (pool: DraftPool): boolean =>
    fits(pool.spec.shape, room) &&
    pool.mayUse(node) &&
    hasPlaceOn(node, pool, newcomers) &&
    !victims.some((victim) => victim.pool === pool);
  let gain = 0;
  let at = 0;
  for (let next: DraftPool | undefined = claimant; next; ) {
    gain += next.urgency * next.size;
    next.count++;
    room = minus(room, next.spec.shape);
    newcomers.push(next);
    if (!chosen.includes(next)) chosen.push(next);
    if (!fits(smallestShape, room) || newcomers.length >= node.places + victims.length) break;

    // Room only shrinks, so a pool that was passed over stays out.
    for (next = growing[at]; next && (!mayJoin(next) || chosen.includes(next)); next = growing[at]) at++;
    for (const pool of chosen)
      if ((!next || pool.urgency >= next.urgency) && mayGrow(pool) && mayJoin(pool)) next = pool;
    steps.spend(chosen.length + victims.length);
  }
  steps.spend(at / 2);
  for (const pool of newcomers) pool.count--;
  return { gain, newcomers };
}
