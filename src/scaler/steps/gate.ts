import type { Gate } from "../../model/snapshot.js";
import type { Context } from "../context.js";
import { canBePlaced } from "../nodes.js";
import type { TrackedPool } from "../state/tracked-pool.js";
import type { Review } from "./review.js";

/** Step 3: decides how much this iteration may change. */
export function decideGate({ state, parts, settings, nowMs }: Context, { unserved }: Review): Gate {
  const isDue = parts.dryRun || nowMs - state.gate.lastOpenAtMs >= settings.scaleAfterMs;
  const couldBeServed = (pool: TrackedPool): boolean =>
    !state.gate.lastPlan?.atTeamMax.has(pool.name) && canBePlaced(pool, state.nodes.list);
  if (!isDue && !unserved.some(couldBeServed)) {
    return settings.growEarly ? "grow-only" : "closed";
  }
  state.gate.lastOpenAtMs = nowMs;
  return "open";
}

/** False only where a plan would have no actions, which is so in most iterations. */
export function isWorthPlanning({ state }: Context, found: Review, gate: Gate): boolean {
  if (gate === "open" || found.onDrainingNodes > 0) return true;
  if (state.yieldingTo || found.followsWaitTarget) return true;
  if (found.starved.some((pool) => canBePlaced(pool, state.nodes.list))) return true;
  if (gate === "closed") return false;
  const last = state.gate.lastPlan;
  const sameRoom = found.idleWorkers === 0 && last?.nodes === state.nodes.list;
  if (!sameRoom || last.workerChanges !== state.workers.changes) return found.short.length + found.reserved > 0;
  return found.short.some(({ name }) => !last.lackedRoom.has(name));
}
