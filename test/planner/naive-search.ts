import { fits, plus } from "../../src/model/resources.js";
import { Draft, hasPlaceOn } from "../../src/planner/draft.js";
import { placeExisting } from "../../src/planner/phases/existing-workers.js";
import { canHost } from "../../src/planner/policy/can-host.js";
import { lacksFirstWorker, mayGrow } from "../../src/planner/policy/may-grow.js";
import { stopCost, TIER } from "../../src/planner/policy/may-stop.js";

// A search that shares the planner's policy and none of its shortcuts: it tries every pool on every node, and for
// each every other pool as the first to give way.

function draftOf(snapshot) {
  const draft = new Draft(snapshot);
  placeExisting(draft, new Set());
  return draft;
}

/** Stops workers on the node, those of `first` before the others, until the claimant's fits. */
function clearing(draft, claim, node, first) {
  const victims = [];
  let [room, loss] = [node.free, 0];
  const isClear = () => fits(claim.for.spec.shape, room) && node.places + victims.length > 0;
  for (const placement of node.placements.toSorted((a, b) => Number(b.pool === first) - Number(a.pool === first))) {
    if (isClear()) break;
    const k = placement.pool.count - victims.filter(({ pool }) => pool === placement.pool).length;
    const cost = stopCost(draft, claim, placement, k);
    if (!cost) continue;
    victims.push(placement);
    room = plus(room, placement.shape);
    if (cost.tier !== TIER.spare) loss += cost.amount;
  }
  return isClear() ? { node, victims, loss } : undefined;
}

function clearings(draft, claim) {
  return draft.nodes
    .filter((node) => canHost(node.spec, claim.for.spec) && hasPlaceOn(node, claim.for))
    .flatMap((node) =>
      [...new Set([claim.for, ...node.placements.map(({ pool }) => pool)])].flatMap(
        (first) => clearing(draft, claim, node, first) ?? [],
      ),
    );
}

/** The pools that lack a first worker, or their min, although some node could give them one. */
export function unmetGuarantees(snapshot): string[] {
  const draft = draftOf(snapshot);
  const claims = draft.pools.flatMap((pool) => [
    ...(lacksFirstWorker(pool) ? [{ kind: "first-worker", for: pool }] : []),
    ...(pool.count < pool.demand.minimum ? [{ kind: "floor", for: pool }] : []),
  ]);
  return claims.filter((claim) => clearings(draft, claim).length > 0).map((claim) => claim.for.spec.name);
}

/** The workers that it starts for the goal, taking the best exchange for as long as there is one. */
export function furtherExchanges(snapshot): number {
  const draft = draftOf(snapshot);
  for (let count = 0; ; count++) {
    const [best] = draft.pools
      .filter((pool) => !pool.demand.held && mayGrow(pool))
      .flatMap((pool) =>
        clearings(draft, { kind: "share", for: pool }).map((found) => {
          return { ...found, pool, gain: pool.newValue(pool.count + 1) - found.loss };
        }),
      )
      .sort((a, b) => b.gain - a.gain);
    if (!best || best.gain <= 0) return count;
    for (const victim of best.victims) draft.remove(victim, { kind: "share", for: best.pool });
    draft.add(best.pool, best.node);
  }
}
