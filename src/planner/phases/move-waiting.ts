import { minus } from "../../model/resources.js";
import type { Draft, Placement } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { waitsForDrain } from "../policy/drain.js";
import { mostSimilar, nodesWithRoom } from "../search/free-room.js";
import { victimsFor } from "../search/victims.js";

/** Moves workers that wait for draining room to room that can be had at once: free, or held by idle spare workers. */
export function moveWaiting(draft: Draft): void {
  const worth = ({ pool }: Placement): number => (pool.launched ? pool.value(pool.count) / pool.size : 0);
  const waiting = draft.nodes
    .flatMap(({ placements }) => placements.filter(waitsForDrain))
    .sort((a, b) => Number(a.pool.launched) - Number(b.pool.launched) || worth(b) - worth(a));
  const foundNoRoom = new Set<DraftPool>();
  for (const placement of waiting) {
    const { pool, worker, why } = placement;
    const isMovable = !pool.demand.held && !worker?.fixed && why?.kind !== "force-kill";
    if (isMovable && !foundNoRoom.has(pool) && waitsForDrain(placement) && !move(draft, placement))
      foundNoRoom.add(pool);
  }
}

function move(draft: Draft, placement: Placement): boolean {
  const { pool, shape, why } = placement;
  const free = mostSimilar(shape, nodesWithRoom(pool, draft.nodes, true));
  for (const node of free ? [free] : draft.nodes) {
    if (node === placement.node || !pool.mayUse(node)) continue;
    const victims = victimsFor(draft, { kind: "sooner", for: pool }, node, minus(node.free, node.late));
    if (!victims) continue;
    draft.remove(placement, { kind: "sooner" });
    for (const victim of victims) draft.remove(victim, { kind: "share", for: pool });
    draft.add(pool, node, why);
    return true;
  }
  return false;
}
