import TinyQueue from "tinyqueue";
import type { Draft } from "../draft.js";
import { mayGrow } from "../policy/may-grow.js";
import { mostUrgentFirst } from "../search/by-urgency.js";
import { FreeRoom } from "../search/free-room.js";

/** Rule 1: hands out free room, the most valuable worker first. Room that is free now goes before draining room. */
export function fill(draft: Draft): void {
  draft.steps.enter("fill");
  for (const atOnce of [true, false]) {
    const growing = draft.pools.filter(mayGrow);
    if (growing.length === 0) return;
    const room = new FreeRoom(draft, growing, atOnce);
    const queue = new TinyQueue(growing, mostUrgentFirst);
    for (let pool = queue.pop(); pool && draft.steps.mayGoOn(); pool = queue.pop()) {
      const node = room.nodeFor(pool);
      if (!node) continue;
      draft.add(pool, node);
      if (mayGrow(pool)) queue.push(pool);
    }
  }
}
