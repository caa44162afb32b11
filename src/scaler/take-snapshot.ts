import { fits, minus, NO_RESOURCES } from "../model/resources.js";
import { type Gate, hasLabels, type Pool, type Snapshot } from "../model/snapshot.js";
import type { Context } from "./context.js";
import { isDueAProbe } from "./health.js";
import type { TrackedPool } from "./tracked-pool.js";

/** All that the scaler knows now, in the form that the planner takes. */
export function takeSnapshot(context: Context, gate: Gate): Snapshot {
  const { memory, settings, nowMs } = context;
  const { goal, supervisor, scaleAfterMs, forceKillAfterMs } = settings;
  const pools: Pool[] = [];
  for (const pool of memory.pools.values()) {
    if (pool.defined || memory.ledger.of(pool.name).length > 0) pools.push(poolOf(context, pool));
  }
  const workers = [];
  for (const worker of memory.ledger.all()) workers.push(worker.toSnapshot(nowMs));
  return {
    nodes: memory.nodes,
    pools,
    workers,
    policy: { goal, supervisor, scaleAfterMs, forceKillAfterMs },
    gate,
    killBudgetMs: Number.isFinite(settings.forceKillBudget) ? memory.killBudgetMs : Number.POSITIVE_INFINITY,
  };
}

function poolOf(context: Context, pool: TrackedPool): Pool {
  const { memory, nowMs } = context;
  const { nodeLabels, concurrency, min, max, fallback, weight } = pool.sizing;
  return {
    name: pool.name,
    shape: pool.shape ?? memory.ledger.of(pool.name)[0]?.shape ?? NO_RESOURCES,
    nodeLabels,
    allowedNodes: allowedNodes(context, pool),
    concurrency,
    min,
    max,
    // Workers for a queue that does not exist would be stopped as orphans, over and over.
    fallback: pool.queueIsMissing ? 0 : fallback,
    weight,
    startupMs: pool.startupMs,
    taskTimeMs: pool.taskTimeMs,
    interruptible: pool.interruptible,
    ready: pool.ready,
    inFlight: pool.inFlight,
    unknown: pool.unknown,
    publishRate: pool.estimates.publishRate,
    peak: pool.estimates.peak,
    starvedForMs: nowMs - (pool.starvedSinceMs ?? nowMs),
    excluded: pool.excluded,
    probe: isDueAProbe(context, pool) || undefined,
    paused: memory.isPaused(pool) || undefined,
    pinned: pool.queueIsMissing ? undefined : pool.controls.pin?.workers,
    saturatedAt: pool.saturation.limit,
    dueInMs: pool.dueInMs,
  };
}

/** Leaves out the nodes that failed to run one of its workers, unless it has no others. */
function allowedNodes({ memory }: Context, pool: TrackedPool): readonly string[] | undefined {
  if (pool.avoid.size === 0) return pool.allowedNodes;
  const { shape = NO_RESOURCES, allowedNodes: allowed } = pool;
  const others = memory.nodes.filter(
    (node) =>
      node.eligible &&
      !pool.avoid.has(node.id) &&
      (allowed?.includes(node.id) ?? true) &&
      hasLabels(node.labels, pool.sizing.nodeLabels) &&
      fits(shape, minus(node.capacity, node.foreign)),
  );
  return others.length > 0 ? others.map(({ id }) => id) : allowed;
}
