import type { Limit, Plan } from "../model/plan.js";
import type { Gate } from "../model/snapshot.js";
import type { Context } from "./context.js";
import type { Review } from "./review.js";

/** Step 3: decides how much an iteration may change, and whether planning could change anything at all. */
export class Gatekeeper {
  #lastOpenAtMs = Number.NEGATIVE_INFINITY;
  #limits = new Map<string, Limit>();
  /** What the last plan saw. While these stay the same, no room has come free. */
  #seen = { nodes: undefined as unknown, changes: -1 };

  /** Makes the next iteration a full one, after an operator has changed something. */
  open(): void {
    this.#lastOpenAtMs = Number.NEGATIVE_INFINITY;
  }

  /** Gives nothing where a plan would have no actions. */
  decide({ memory, settings, nowMs }: Context, review: Review): Gate | undefined {
    const canBePlaced = ({ name }: { name: string }): boolean => this.#limits.get(name) !== "no-node-fits";
    if (nowMs - this.#lastOpenAtMs >= settings.scaleAfterMs || review.unserved.some(canBePlaced)) {
      this.#lastOpenAtMs = nowMs;
      return "open";
    }
    const ungated = review.retiring || review.starved.some(canBePlaced);
    if (!settings.growEarly) return ungated ? "closed" : undefined;

    const roomMayBeFree =
      review.idleWorkers > 0 || this.#seen.nodes !== memory.nodes || this.#seen.changes !== memory.ledger.changes;
    const lackedRoom = ({ name }: { name: string }): boolean => {
      const limit = this.#limits.get(name);
      return limit === "share" || limit === "no-node-fits";
    };
    const mayGrow = roomMayBeFree ? review.short.length + review.reserved > 0 : !review.short.every(lackedRoom);
    return ungated || mayGrow ? "grow-only" : undefined;
  }

  planned({ memory }: Context, plan: Plan): void {
    this.#limits = new Map(plan.outcomes.map(({ pool, limit }) => [pool, limit]));
    this.#seen = { nodes: memory.nodes, changes: memory.ledger.changes };
  }
}
