import { fits, minus, plus, type Resources } from "../../model/resources.js";
import { type Draft, type DraftNode, type Placement, stopRank } from "../draft.js";
import { type Claim, isStoppable, type StopCost, stopCost } from "../policy/may-stop.js";
import { LEAST_LACK } from "../tuning.js";

/** Something on a node whose room can be had. */
interface Holder {
  readonly shape: Resources;
}

/** What removing a holder costs once `chosen` have gone, or nothing if it must stay. It never falls as they grow. */
type CostOf<H> = (holder: H, chosen: readonly H[]) => StopCost | undefined;

/** The cheapest workers to stop on the node so that the claimant's fits in `room`, or nothing if that cannot be done. */
export function victimsFor(draft: Draft, claim: Claim, node: DraftNode, room: Resources): Placement[] | undefined {
  return cheapestToClear(claim.for.spec.shape, room, stoppable(node), costFor(draft, claim));
}

export function costFor(draft: Draft, claim: Claim): CostOf<Placement> {
  return (placement, chosen) => stopCost(draft, claim, placement, ordinal(placement, chosen));
}

/** The cheapest holders to remove so that `shape` fits in `room`, or nothing if that cannot be done. */
export function cheapestToClear<H extends Holder>(
  shape: Resources,
  room: Resources,
  holders: readonly H[],
  costOf: CostOf<H>,
): H[] | undefined {
  const chosen: H[] = [];
  const left = [...holders];
  let free = room;
  while (!fits(shape, free)) {
    let best: { at: number; tier: number; rate: number } | undefined;
    for (let at = 0; at < left.length; at++) {
      const holder = left[at] as H;
      const help = helpTowards(shape, free, holder.shape);
      const cost = help > 0 ? costOf(holder, chosen) : undefined;
      if (!cost) continue;
      const rate = cost.amount / help;
      if (!best || (cost.tier - best.tier || rate - best.rate) < 0) best = { at, tier: cost.tier, rate };
    }
    if (!best) return undefined;
    const [holder] = left.splice(best.at, 1) as [H];
    chosen.push(holder);
    free = plus(free, holder.shape);
  }
  // A later, larger choice can make an earlier one needless.
  for (let index = chosen.length - 2; index >= 0; index--) {
    const without = minus(free, (chosen[index] as H).shape);
    if (!fits(shape, without)) continue;
    free = without;
    chosen.splice(index, 1);
  }
  return chosen;
}

/** What removing all the holders costs in one tier. */
export function totalCost<H>(holders: readonly H[], costOf: CostOf<H>, tier: StopCost["tier"]): number {
  let total = 0;
  for (const [index, holder] of holders.entries()) {
    const cost = costOf(holder, holders.slice(0, index));
    if (cost?.tier === tier) total += cost.amount;
  }
  return total;
}

/** How much of what `shape` lacks in `free` a holder would give, summed over the resources. */
function helpTowards(shape: Resources, free: Resources, held: Resources): number {
  return (
    partGiven(shape.cpu, free.cpu, held.cpu) +
    partGiven(shape.memoryMb, free.memoryMb, held.memoryMb) +
    partGiven(shape.gpu, free.gpu, held.gpu)
  );
}

function partGiven(need: number, have: number, gives: number): number {
  return need > have && need > 0 ? Math.min(gives, need - have) / need : 0;
}

/** Which of its pool's workers `placement` would be, counted from the first, once `chosen` have gone. */
export function ordinal(placement: Placement, chosen: readonly Placement[]): number {
  let k = placement.pool.count;
  for (const other of chosen) if (other.pool === placement.pool) k--;
  return k;
}

/** The workers that some claim could stop, by pool, and within a pool in the order in which they should go. */
export function stoppable(node: DraftNode): readonly Placement[] {
  node.stoppable ??= node.placements
    .filter(isStoppable)
    .sort((a, b) => a.pool.index - b.pool.index || stopRank(a) - stopRank(b));
  return node.stoppable;
}

/** The part of `shape` that the node lacks, in whichever resource it lacks the most. */
export function lacking({ cpu, memoryMb }: Resources, { free }: DraftNode): number {
  return Math.max(1 - free.cpu / cpu, 1 - free.memoryMb / memoryMb, LEAST_LACK);
}
