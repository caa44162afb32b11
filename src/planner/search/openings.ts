import { BUSY_RANK, type Draft, type DraftNode, type Placement, stopRank, type Why } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { delayMs } from "../policy/drain.js";
import { type Claim, disturbance, isLastWorker, usualWaitMs } from "../policy/may-stop.js";
import { OPENINGS_COMPARED } from "../tuning.js";
import { mostSimilar, nodesWithRoom } from "./free-room.js";
import { lacking, ordinal, victimsFor } from "./victims.js";

/** Where a guaranteed worker can go, and who has to make room for it. */
export interface Opening {
  readonly node: DraftNode;
  readonly victims: readonly Placement[];
  /** What it takes from pools that lose their last worker. This counts before `score`. */
  readonly lastWorkersCost: number;
  readonly score: number;
}

/** Room that is free now. */
export function freeOpening(draft: Draft, pool: DraftPool): Opening | undefined {
  const node = mostSimilar(pool.spec.shape, nodesWithRoom(pool, draft.nodes, true));
  return node && { node, victims: [], lastWorkersCost: 0, score: 0 };
}

/** The best first. A large cluster is searched from the nodes that lack the least, until there is a fair choice. */
export function openings(draft: Draft, claim: Claim): Opening[] {
  const ranked = draft.nodes.map((node) => {
    node.lowestStopRank ??= node.placements.reduce((least, other) => Math.min(least, stopRank(other)), BUSY_RANK);
    return { node, cost: lacking(claim.for.spec.shape, node) * (1 + node.lowestStopRank) };
  });
  const found: Opening[] = [];
  for (const { node } of ranked.sort((a, b) => a.cost - b.cost)) {
    const opening = openingOn(draft, claim, node);
    if (opening && found.push(opening) === OPENINGS_COMPARED) break;
  }
  return found.sort((a, b) => a.lastWorkersCost - b.lastWorkersCost || b.score - a.score);
}

/** Rule 6: an opening is better where less has to stop, and where its room comes sooner. */
export function openingOn(draft: Draft, claim: Claim, node: DraftNode): Opening | undefined {
  const pool = claim.for;
  const victims = pool.mayUse(node) ? victimsFor(draft, claim, node, node.free) : undefined;
  if (!victims) return undefined;
  let lastWorkers = 0;
  let others = 0;
  for (const [index, victim] of victims.entries()) {
    const k = ordinal(victim, victims.slice(0, index));
    if (isLastWorker(victim.pool, k)) lastWorkers += disturbance(claim, victim, k);
    else others += disturbance(claim, victim, k);
  }
  const waitMs = usualWaitMs(draft, pool) + delayMs(draft, node, pool.spec.shape, victims);
  return { node, victims, lastWorkersCost: lastWorkers * waitMs, score: -(others + pool.size) * waitMs };
}

/** Stops the opening's victims, and gives their room to `why.for`. */
export function take(draft: Draft, { node, victims }: Opening, why: Why & { for: DraftPool }): Placement {
  for (const victim of victims) draft.remove(victim, why);
  return draft.add(why.for, node, why);
}
