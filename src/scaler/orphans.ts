import { formatDuration } from "../model/format.js";
import type { Context } from "./context.js";
import type { TrackedPool } from "./tracked-pool.js";

/** Step 4: follows the evidence that a pool or its queue no longer exists. `poolsRead` is whether `pools.dir` was. */
export function findOrphans({ memory, warnings, nowMs }: Context, poolsRead: boolean): void {
  let defined = 0;
  let queuesMissing = 0;
  let foldersMissing = 0;
  let suspects = 0;
  for (const pool of memory.pools.values()) {
    const hasWorkers = memory.ledger.of(pool.name).length > 0;
    if (pool.defined) defined++;
    if (pool.defined && pool.queueIsMissing) queuesMissing++;
    if (!pool.defined && hasWorkers) foldersMissing++;
    if (hasWorkers && (!pool.defined || pool.queueIsMissing)) suspects++;
  }
  const foldersInDoubt = !poolsRead || defined === 0 || foldersMissing > defined;
  const queuesInDoubt = queuesMissing > 1 && queuesMissing > defined / 2;
  if (poolsRead && foldersMissing > 0 && foldersInDoubt) {
    warnings.raise("Most pools have vanished from pools.dir together. That may be a fault, so their workers are held");
  }
  if (suspects > 0 && queuesInDoubt) {
    warnings.raise("Most queues have vanished together. That may be a fault, so their workers are held");
  }
  for (const pool of memory.pools.values()) {
    const evidence = pool.defined ? pool.queueIsMissing && !queuesInDoubt : !foldersInDoubt;
    pool.orphanedSinceMs = evidence ? (pool.orphanedSinceMs ?? nowMs) : undefined;
  }
}

/** Why the pool's workers are orphans, once the evidence has stood for `scale-after`. */
export function orphanReason({ nowMs, settings }: Context, pool: TrackedPool): string | undefined {
  const forMs = nowMs - (pool.orphanedSinceMs ?? nowMs);
  if (forMs === 0 || forMs < settings.scaleAfterMs) return undefined;
  return `an orphan: ${pool.defined ? `the queue of ${pool.name}` : `pool ${pool.name}`} has not existed for ${formatDuration(forMs)}`;
}
