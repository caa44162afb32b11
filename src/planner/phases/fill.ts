import { fits } from "../../model/resources.js";
import type { Draft, DraftNode } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { mayGrow } from "../policy/may-grow.js";
import { mostSimilar, nodesWithRoom } from "../search/free-room.js";

/** Rule 1: hands out free room, the most valuable worker first. Room that is free now goes before draining room. */
export function fill(draft: Draft): void {
  for (const atOnce of [true, false]) {
    const candidates = new Map<DraftPool, DraftNode[]>();
    const notFull = draft.nodes.filter(({ free }) => fits(draft.smallestShape, free));
    for (const pool of draft.pools) if (mayGrow(pool)) candidates.set(pool, notFull);
    for (let pool = mostUrgent(candidates.keys()); pool; pool = mostUrgent(candidates.keys())) {
      const nodes = nodesWithRoom(pool, candidates.get(pool) ?? [], atOnce);
      const node = mostSimilar(pool.spec.shape, nodes);
      if (node) draft.add(pool, node);
      if (node && mayGrow(pool)) candidates.set(pool, nodes);
      else candidates.delete(pool);
    }
  }
}

export function mostUrgent(pools: Iterable<DraftPool>): DraftPool | undefined {
  let best: DraftPool | undefined;
  let most = 0;
  for (const pool of pools) {
    const { urgency } = pool;
    if (best && urgency <= most) continue;
    best = pool;
    most = urgency;
  }
  return best;
}
