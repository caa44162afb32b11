import { messageOf } from "../../model/problems.js";
import { unmetWorkers } from "../../planner/capacity/unmet.js";
import type { Context } from "../context.js";
import { takeSnapshot } from "./plan.js";
import type { Review } from "./review.js";

/** Tells a cluster that can prompt a node autoscaler which workers have no room. Between plans, the last one holds. */
export async function reportUnmetDemand(context: Context, { short }: Review): Promise<void> {
  const { parts, state, settings, warnings } = context;
  if (!parts.cluster.reportUnmet || !parts.lease.isHeld()) return;
  if (state.plan) state.lastOutcomes = new Map(state.plan.outcomes.map((outcome) => [outcome.pool, outcome]));
  // No worker would ever use a new node, where `cluster.nodes` lists names.
  const couldUseNodes = short.length > 0 && settings.nodes.names.length === 0;
  const { pools = [], workers: all = [] } = couldUseNodes ? takeSnapshot(context, "closed") : {};
  const unmet = pools.flatMap((pool) => {
    const outcome = state.lastOutcomes.get(pool.name);
    const isShort = outcome && short.includes(state.pool(pool.name));
    if (!isShort) return [];
    const own = all.filter((worker) => worker.pool === pool.name);
    const workers = unmetWorkers(pool, outcome, settings.clearWithinMs, own);
    return workers > 0 ? [{ pool: pool.name, workers }] : [];
  });
  await parts.cluster.reportUnmet(unmet, settings.headroom).catch((error) => {
    warnings.raise("unmet", `The cluster could not be asked for more nodes: ${messageOf(error)}`);
  });
}
