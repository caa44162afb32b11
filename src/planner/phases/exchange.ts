import { fits, minus, plus, type Resources } from "../../model/resources.js";
import { type Draft, type DraftNode, type Placement, roomSoon, stopRank } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { delayMs } from "../policy/drain.js";
import { mayGrow } from "../policy/may-grow.js";
import { type Claim, isShared, TIER } from "../policy/may-stop.js";
import { workOffMs } from "../policy/value.js";
import { Shortlist } from "../search/shortlist.js";
import { costFor, lacking, stoppable, totalCost, victimsFor } from "../search/victims.js";
import { LEAST_ROOM_PRICE, STOP_RANK_PENALTY } from "../tuning.js";
import { mostUrgent } from "./fill.js";

/** One step of the search: on one node, some workers give way to others that are worth more. */
interface Exchange {
  readonly node: DraftNode;
  readonly victims: readonly Placement[];
  readonly newcomers: readonly DraftPool[];
  readonly score: number;
}

const NEVER = Number.POSITIVE_INFINITY;

/**
 * Rules 2 and 5: exchanges workers, one node at a time, while the gain exceeds the loss plus the cost of switching.
 * `asIfLaunched` prices the workers that hold no room yet as the next plan will, once they run.
 */
export function exchange(draft: Draft, asIfLaunched: boolean): void {
  const givers = draft.pools.filter((pool) => isShared(pool, pool.count));
  const hasRival = (pool: DraftPool): boolean => givers.some((giver) => giver !== pool);
  const claimants = new Set(draft.pools.filter((pool) => isClaimant(pool) && hasRival(pool)));
  if (claimants.size === 0) return;
  const cheapest = draft.nodes.map(cheapestRoomOn);
  const shortlists = new Map<DraftPool, Shortlist>();
  for (let pool = mostUrgent(claimants); pool; pool = mostUrgent(claimants)) {
    const claimant = pool;
    const shortlist = shortlists.get(claimant) ?? shortlistFor(draft, claimant, cheapest);
    shortlists.set(claimant, shortlist);
    const claim = { kind: "share", for: claimant, asIfLaunched } as const;
    const best = isClaimant(claimant) ? shortlist.best((node) => exchangeOn(draft, node, claim)) : undefined;
    if (best) carryOut(draft, claimant, best);
    else claimants.delete(claimant);
  }
}

function carryOut(draft: Draft, claimant: DraftPool, { node, victims, newcomers }: Exchange): void {
  for (const victim of victims) draft.remove(victim, { kind: "share", for: claimant });
  for (const newcomer of newcomers) draft.add(newcomer, node);
}

function isClaimant(pool: DraftPool): boolean {
  return !pool.demand.held && mayGrow(pool);
}

/** The least that room on the node is worth to a pool that could give it up. */
function cheapestRoomOn(node: DraftNode): number {
  let least = NEVER;
  for (const { pool } of stoppable(node)) {
    if (isShared(pool, pool.count)) least = Math.min(least, pool.value(pool.count) / pool.size);
  }
  return least;
}

/** Rule 6: the nodes where the least room is lacking, and is the cheapest, come first. */
function shortlistFor(draft: Draft, claimant: DraftPool, cheapest: readonly number[]): Shortlist {
  const { shape } = claimant.spec;
  const leastPrice = claimant.urgency * LEAST_ROOM_PRICE;
  return new Shortlist(draft.nodes, (node, index) => {
    if (!claimant.mayUse(node)) return NEVER;
    return lacking(shape, node) * ((cheapest[index] ?? NEVER) + leastPrice);
  });
}

function exchangeOn(draft: Draft, node: DraftNode, claim: Claim): Exchange | undefined {
  const claimant = claim.for;
  const { shape, startupMs } = claimant.spec;
  const victims = victimsFor(draft, claim, node, roomSoon(node));
  if (!victims) return undefined;
  const room = victims.reduce((free, victim) => plus(free, victim.shape), minus(roomSoon(node), shape));
  const { gain, newcomers } = refill(claimant, room, fillersOf(draft, node, room, victims));
  const loss = totalCost(victims, costFor(draft, claim), TIER.needed);
  if (gain <= loss) return undefined;

  const horizonMs = Math.max(workOffMs(claimant.spec, claimant.count + 1), startupMs);
  const lateness = 1 + delayMs(draft, node, shape, victims) / horizonMs;
  const disruption = victims.reduce((total, victim) => total + STOP_RANK_PENALTY * stopRank(victim), 1);
  return { node, victims, newcomers, score: (gain - loss) / lateness / disruption };
}

/** The pools that could use `room`. A pool is not stopped to make room for itself. */
function fillersOf(
  { pools, smallestShape }: Draft,
  node: DraftNode,
  room: Resources,
  victims: readonly Placement[],
): DraftPool[] {
  if (!fits(smallestShape, room)) return [];
  return pools.filter(
    (pool) =>
      fits(pool.spec.shape, room) &&
      isClaimant(pool) &&
      pool.mayUse(node) &&
      !victims.some((victim) => victim.pool === pool),
  );
}

/** The claimant's worker, and then the most valuable ones that fit in the room that it leaves. */
function refill(
  claimant: DraftPool,
  left: Resources,
  fillers: readonly DraftPool[],
): { gain: number; newcomers: DraftPool[] } {
  const newcomers: DraftPool[] = [];
  let gain = 0;
  let room = left;
  for (let next: DraftPool | undefined = claimant; next; ) {
    newcomers.push(next);
    gain += next.value(++next.count);
    next = mostUrgent(fillers.filter((pool) => mayGrow(pool) && fits(pool.spec.shape, room)));
    if (next) room = minus(room, next.spec.shape);
  }
  for (const pool of newcomers) pool.count--;
  return { gain, newcomers };
}
