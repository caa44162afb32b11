import type { Draft, DraftNode, Placement, Why } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { delayMs } from "../policy/drain.js";
import { type Claim, disturbance, isLastWorker, usualWaitMs } from "../policy/may-stop.js";
import type { FreeRoom } from "./free-room.js";
import { breadthFor, findOnNodes } from "./shortlist.js";
import { VictimSearch } from "./victims.js";

/** Where a guaranteed worker can go, and who has to make room for it. */
export interface Opening {
  readonly node: DraftNode;
  readonly victims: readonly Placement[];
  /** What it takes from pools that lose their last worker. This counts before `cost`. */
  readonly lastWorkersCost: number;
  readonly cost: number;
}

export function freeOpening(room: FreeRoom, pool: DraftPool): Opening | undefined {
  const node = room.nodeFor(pool);
  return node && { node, victims: [], lastWorkersCost: 0, cost: 0 };
}

/** The best first. It is empty only if no node has one. */
export function openings(draft: Draft, claim: Claim, breadth = breadthFor(1)): Opening[] {
  const search = new VictimSearch(draft, claim);
  return findOnNodes(draft, claim.for, breadth, (node) => openingOn(search, node)).sort(cheapestFirst);
}

export function cheapestFirst(a: Opening, b: Opening): number {
  return a.lastWorkersCost - b.lastWorkersCost || a.cost - b.cost;
}

/** Rule 6: an opening is better where less has to stop, and where its room comes sooner. */
export function openingOn(search: VictimSearch, node: DraftNode): Opening | undefined {
  const { draft, claim } = search;
  const pool = claim.for;
  const victims = search.on(node, node.free)?.victims;
  if (!victims) return undefined;
  let lastWorkers = 0;
  let others = 0;
  for (const victim of victims) {
    const k = victim.pool.count--;
    if (isLastWorker(victim.pool, k)) lastWorkers += disturbance(claim, victim, k);
    else others += disturbance(claim, victim, k);
  }
  for (const victim of victims) victim.pool.count++;
  const waitMs = usualWaitMs(draft, pool) + delayMs(node, pool.spec.shape, victims);
  return { node, victims, lastWorkersCost: lastWorkers * waitMs, cost: (others + pool.size) * waitMs };
}

/** Stops the opening's victims, and gives their room to `why.for`. */
export function take(draft: Draft, { node, victims }: Opening, why: Why & { for: DraftPool }): Placement {
  for (const victim of victims) draft.remove(victim, why);
  return draft.add(why.for, node, why);
}
