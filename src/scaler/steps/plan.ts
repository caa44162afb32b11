import type { Plan } from "../../model/plan.js";
import { NO_RESOURCES } from "../../model/resources.js";
import type { Gate, Pool, Snapshot } from "../../model/snapshot.js";
import type { DemandFigures } from "../../planner/policy/demand.js";
import type { Context } from "../context.js";
import { allowedNodes } from "../nodes.js";
import { policyOf } from "../settings.js";
import type { TrackedPool } from "../state/tracked-pool.js";
import { isDueAProbe } from "./failures/error-mode.js";
import { growthHold } from "./failures/growth-hold.js";
import { waitFiguresOf } from "./wait-target.js";

/** Step 6. */
export function makePlan(context: Context, gate: Gate): Plan {
  const snapshot = takeSnapshot(context, gate);
  const plan = context.parts.planner(snapshot);
  context.state.gate.recordPlan(plan, snapshot.nodes, context.state.workers.changes);
  context.emit({ type: "planned", snapshot, plan });
  return plan;
}

/** All that the scaler knows now, in the form that the planner takes. */
export function takeSnapshot(context: Context, gate: Gate): Snapshot {
  const { state, settings, nowMs } = context;
  const pools: Pool[] = [];
  for (const pool of state.pools.values()) if (state.isPresent(pool)) pools.push(poolOf(context, pool));
  const workers = [];
  for (const worker of state.workers.all()) workers.push(worker.toSnapshot(nowMs));
  return {
    nodes: state.nodes.list,
    pools,
    workers,
    blocked: state.yieldingTo,
    policy: policyOf(settings),
    gate,
    killBudgetMs: Number.isFinite(settings.forceKillBudget) ? state.killBudgetMs : Number.POSITIVE_INFINITY,
  };
}

/** The part of a snapshot's pool that says how many workers it could use. Every iteration asks, planned or not. */
export function demandFiguresOf(context: Context, pool: TrackedPool): DemandFigures {
  const { concurrency, min, max, fallback, spare } = pool.sizing;
  return {
    concurrency,
    min,
    spare,
    max: Math.min(max, growthHold(context, pool)?.workers ?? max),
    // Workers for a queue that does not exist would be stopped as orphans, over and over.
    fallback: pool.queueIsMissing ? 0 : fallback,
    pinned: pool.queueIsMissing ? undefined : pool.controls.pin?.workers,
    ready: pool.ready,
    inFlight: pool.inFlight,
    excluded: pool.excluded,
    probe: isDueAProbe(context, pool) || undefined,
    paused: context.state.isPaused(pool) || undefined,
    cap: pool.cap,
    saturatedAt: pool.saturation.limit,
  };
}

function poolOf(context: Context, pool: TrackedPool): Pool {
  const { state, nowMs } = context;
  const { nodeLabels, weight } = pool.sizing;
  return {
    name: pool.name,
    shape: pool.shape ?? state.workers.of(pool.name)[0]?.shape ?? NO_RESOURCES,
    nodeLabels,
    allowedNodes: allowedNodes(pool, state.nodes.list),
    maxPerNode: Number.isFinite(pool.maxPerNode) ? pool.maxPerNode : undefined,
    weight,
    team: pool.team,
    startupMs: pool.startupMs,
    taskTimeMs: pool.taskTimeMs,
    interruptible: pool.interruptible,
    withheld: pool.withheld || undefined,
    unknown: pool.unknown,
    publishRate: pool.estimates.publishRate,
    peak: pool.estimates.peak,
    starvedForMs: pool.starvedForMs(nowMs),
    uneven: pool.estimates.isUneven || undefined,
    dueInMs: pool.dueInMs,
    ...waitFiguresOf(context, pool),
    surge: surgeOf(context, pool),
    ...demandFiguresOf(context, pool),
  };
}

/** A hold on growth lowers `max`, which must not keep a retiring worker from waiting for its replacement. */
function surgeOf(context: Context, pool: TrackedPool): number | undefined {
  const hold = growthHold(context, pool);
  const retiring = hold && context.state.workers.of(pool.name).filter(({ retire }) => retire).length;
  return retiring ? Math.max(0, Math.min(retiring, pool.sizing.max - hold.workers)) : undefined;
}
