import { formatDuration } from "../../model/format.js";
import type { Context } from "../context.js";
import type { TrackedPool } from "../state/tracked-pool.js";

/**
 * Step 4: marks the workers whose pool or queue has not existed for `scale-after`, and gives how many.
 * `poolsRead` is whether `pools.dir` could be read.
 */
export function stopOrphans(context: Context, poolsRead: boolean): number {
  const { state, nowMs, settings } = context;
  let marked = 0;
  for (const pool of state.pools.values()) {
    const workers = state.workers.of(pool.name);
    const evidence = poolsRead && workers.length > 0 && (hasLostFolder(context, pool) || hasLostQueue(context, pool));
    if (evidence) pool.markOrphaned(nowMs);
    else pool.resetOrphanEvidence();
    const forMs = nowMs - (pool.orphanedSinceMs ?? nowMs);
    if (forMs === 0 || forMs < settings.scaleAfterMs || state.isPaused(pool)) continue;
    const what = pool.defined ? `the queue of ${pool.name}` : `pool ${pool.name}`;
    for (const worker of workers) {
      if (worker.isLeaving) continue;
      worker.retireBecause(`an orphan: ${what} has not existed for ${formatDuration(forMs)}`);
      marked++;
    }
  }
  return marked;
}

function hasLostFolder(context: Context, pool: TrackedPool): boolean {
  if (pool.defined) return false;
  const pools = [...context.state.pools.values()];
  const remaining = pools.filter(({ defined }) => defined).length;
  const together = countTogether(context, pool, pools, (other) => other.folderVanishedAtMs);
  if (together <= remaining) return true;
  const what = remaining === 0 ? "pools.dir is empty" : "Most pools have vanished from pools.dir together";
  context.warnings.raise(
    `${what}. That may be a fault, so the workers are held. To stop them, put their pools back with max: 0`,
  );
  return false;
}

/** A broker that has lost its data shows every queue as missing, so most of its other queues must still be there. */
function hasLostQueue(context: Context, pool: TrackedPool): boolean {
  if (!pool.queueIsMissing) return false;
  const neighbours = [...context.state.pools.values()].filter((other) => mayShareBroker(context, pool, other));
  const remaining = neighbours.filter(({ ready }) => ready !== null).length;
  const together = countTogether(context, pool, neighbours, (other) => other.queueVanishedAtMs);
  if (neighbours.length === 1 || together <= remaining) return true;
  context.warnings.raise("Most queues have vanished or cannot be read. That may be a fault, so their workers are held");
  return false;
}

/** The source of a pool whose `worker.yml` is invalid could be any. */
function mayShareBroker(
  { parts: { queues } }: Context,
  { spec: a }: TrackedPool,
  { spec: b, defined }: TrackedPool,
): boolean {
  if (!a || !b) return defined;
  return queues.brokerOf?.(a) === queues.brokerOf?.(b);
}

/** How many of `pools` vanished at about the same time as `pool`, itself included. */
function countTogether(
  { settings }: Context,
  pool: TrackedPool,
  pools: readonly TrackedPool[],
  vanishedAtMs: (pool: TrackedPool) => number | undefined,
): number {
  const atMs = vanishedAtMs(pool) ?? 0;
  const times = pools.flatMap((other) => vanishedAtMs(other) ?? []);
  return times.filter((otherMs) => Math.abs(otherMs - atMs) <= settings.scaleAfterMs).length;
}
