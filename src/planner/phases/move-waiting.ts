import { minus } from "../../model/resources.js";
import type { Draft, DraftNode, Placement } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { waitingForDrain } from "../policy/drain.js";
import { FreeRoom } from "../search/free-room.js";
import { freeOpening, type Opening } from "../search/openings.js";
import { VictimSearch } from "../search/victims.js";
import { drainsThatHoldPools, isMovable, swapWaiting } from "./swap-waiting.js";

/** Moves workers that wait for draining room to room that can be had at once: free, or held by idle spare workers. */
export function moveWaiting(draft: Draft): void {
  const worth = ({ pool }: Placement): number => (pool.launched ? pool.value(pool.count) / pool.size : 0);
  const heldByMax = drainsThatHoldPools(draft);
  if (heldByMax.size > 0) draft.steps.enter("moveWaiting");
  swapWaiting(draft, heldByMax);
  const waiting = draft.nodes
    .flatMap(waitingForDrain)
    .filter((placement) => isMovable(placement) && !heldByMax.has(placement.pool))
    .sort((a, b) => Number(a.pool.launched) - Number(b.pool.launched) || worth(b) - worth(a));
  if (waiting.length === 0) return;
  draft.steps.enter("moveWaiting");
  const free = new FreeRoom(
    draft,
    waiting.map(({ pool }) => pool),
    true,
  );
  const withIdle = draft.nodes.filter(({ placements }) => placements.some(({ worker }) => worker?.state === "idle"));
  const foundNoRoom = new Set<DraftPool>();
  for (const placement of waiting) {
    const { pool, node, why } = placement;
    if (foundNoRoom.has(pool)) continue;
    if (!draft.steps.mayGoOn()) return;
    draft.steps.spend(node.placements.length);
    // An earlier move may have freed its room.
    if (!waitingForDrain(node).includes(placement)) continue;
    const opening = freeOpening(free, pool) ?? idleOpening(draft, placement, withIdle);
    if (!opening || opening.node === node) {
      foundNoRoom.add(pool);
      continue;
    }
    draft.remove(placement, { kind: "sooner" });
    for (const victim of opening.victims) draft.remove(victim, { kind: "share", for: pool });
    draft.add(pool, opening.node, why);
  }
}

function idleOpening(
  draft: Draft,
  placement: Placement,
  nodes: readonly DraftNode[],
): Pick<Opening, "node" | "victims"> | undefined {
  const search = new VictimSearch(draft, { kind: "sooner", for: placement.pool });
  for (const node of nodes) {
    if (node === placement.node) continue;
    const clearing = search.on(node, minus(node.free, node.late), node.places - node.leaving.length);
    if (clearing) return { node, victims: clearing.victims };
  }
  return undefined;
}
