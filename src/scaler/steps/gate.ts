import type { Plan } from "../../model/plan.js";
import type { Gate, Node } from "../../model/snapshot.js";
import type { Context } from "../context.js";
import { canBePlaced } from "../nodes.js";
import type { Review } from "./review.js";

/** Step 3: decides how much an iteration may change, and whether a plan could change anything at all. */
export class Gatekeeper {
  #lastOpenAtMs: number;
  /** Of the last plan: what it saw, and the pools for which it found no room. */
  #last: { nodes: readonly Node[]; changes: number; lackedRoom: ReadonlySet<string> } | undefined;

  constructor(lastOpenAtMs = Number.NEGATIVE_INFINITY) {
    this.#lastOpenAtMs = lastOpenAtMs;
  }

  /** Makes the next iteration a full one, after an operator has changed something. */
  open(): void {
    this.#lastOpenAtMs = Number.NEGATIVE_INFINITY;
  }

  decide({ memory, parts, settings, nowMs }: Context, { unserved }: Review): Gate {
    const isDue = parts.dryRun || nowMs - this.#lastOpenAtMs >= settings.scaleAfterMs;
    if (!isDue && !unserved.some((pool) => canBePlaced(pool, memory.nodes.list))) {
      return settings.growEarly ? "grow-only" : "closed";
    }
    this.#lastOpenAtMs = nowMs;
    return "open";
  }

  /** False only where a plan would have no actions, which is so in most iterations. */
  mayAct({ memory }: Context, found: Review, gate: Gate): boolean {
    if (gate === "open" || found.onDrainingNodes > 0) return true;
    if (found.starved.some((pool) => canBePlaced(pool, memory.nodes.list))) return true;
    if (gate === "closed") return false;
    const last = this.#last;
    const sameRoom = found.idleWorkers === 0 && last?.nodes === memory.nodes.list;
    if (!sameRoom || last.changes !== memory.ledger.changes) return found.short.length + found.reserved > 0;
    return found.short.some(({ name }) => !last.lackedRoom.has(name));
  }

  planned({ memory }: Context, { outcomes }: Plan): void {
    const lackedRoom = new Set<string>();
    for (const { pool, limit } of outcomes) if (limit === "share" || limit === "no-node-fits") lackedRoom.add(pool);
    this.#last = { nodes: memory.nodes.list, changes: memory.ledger.changes, lackedRoom };
  }
}
