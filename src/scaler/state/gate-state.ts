import type { Plan } from "../../model/plan.js";
import type { Node } from "../../model/snapshot.js";

/** What the gate (step 3) remembers between iterations. */
export class GateState {
  /** Of the last plan: what it saw, and the pools for which it found no room, or none within their team's max. */
  lastPlan:
    | { nodes: readonly Node[]; workerChanges: number; lackedRoom: ReadonlySet<string>; atTeamMax: ReadonlySet<string> }
    | undefined;

  constructor(public lastOpenAtMs = Number.NEGATIVE_INFINITY) {}

  /** Makes the next iteration a full one, after an operator has changed something. */
  open(): void {
    this.lastOpenAtMs = Number.NEGATIVE_INFINITY;
  }

  recordPlan({ outcomes }: Plan, nodes: readonly Node[], workerChanges: number): void {
    const lackedRoom = new Set<string>();
    for (const { pool, limit } of outcomes) if (limit === "share" || limit === "no-node-fits") lackedRoom.add(pool);
    const atTeamMax = new Set(outcomes.filter(({ limit }) => limit === "team-max").map(({ pool }) => pool));
    this.lastPlan = { nodes, workerChanges, lackedRoom, atTeamMax };
  }
}
