import type { Worker } from "../../model/snapshot.js";
import { type Draft, isUp } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { DRAIN_TASK_TIMES } from "../tuning.js";
import { hasStream } from "./demand.js";
import { isUnderOurControl } from "./may-stop.js";

/** Why the worker must go whatever its pool needs, if it must. */
export function reasonToRetire(draft: Draft, worker: Worker): string | undefined {
  const pool = draft.poolOf(worker);
  if (worker.state === "draining" || !isUnderOurControl(worker, pool?.spec)) return undefined;
  const node = draft.nodeOf(worker).spec;
  if (node.draining) return `node ${node.name ?? node.id} is draining`;
  if (worker.retire !== undefined) return worker.retire;
  // No pools at all is more likely a fault than a wish.
  const isOrphan = !pool && draft.snapshot.gate === "open" && draft.pools.length > 0;
  return isOrphan ? `an orphan: pool ${worker.pool} no longer exists` : undefined;
}

/** The workers that a pool should have up at every moment: a backlog can bear a start-up, but these promises cannot. */
export function alwaysUp({ spec, demand }: DraftPool): number {
  if (demand.held) return 0;
  const warm = spec.maxWaitMs !== undefined || spec.spare ? demand.onTime.get : 0;
  return Math.min(demand.growLimit, Math.max(demand.minimum, warm, hasStream(spec) ? 1 : 0));
}

/** Those of the pool's workers that must go, but only once their replacements are up. */
export function workersToReplaceFirst(draft: Draft, pool: DraftPool): Worker[] {
  const promised = alwaysUp(pool);
  if (promised === 0) return [];
  const retiring = pool.workers.filter((worker) => isUp(worker) && reasonToRetire(draft, worker));
  if (retiring.length === 0) return [];
  const staying = pool.workers.filter((worker) => worker.state !== "draining" && !reasonToRetire(draft, worker));
  const missing = promised - staying.filter(isUp).length;
  // A worker and its replacement run side by side for a while, and both count against a max.
  const allowed = Math.min(pool.spec.max + (pool.spec.surge ?? 0), pool.teamRoom) - Math.max(promised, staying.length);
  const hasTime = (worker: Worker): boolean => {
    const { drainEndsInMs = Number.POSITIVE_INFINITY } = draft.nodeOf(worker).spec;
    return drainEndsInMs > pool.spec.startupMs + DRAIN_TASK_TIMES * pool.spec.taskTimeMs;
  };
  return retiring.filter(hasTime).slice(0, Math.max(0, Math.min(missing, allowed)));
}
