import type { Outcome } from "../../model/plan.js";
import type { Pool, Worker } from "../../model/snapshot.js";
import { demandOf, streamLoad, workersToClear } from "../policy/demand.js";
import { STREAM_MARGIN } from "../tuning.js";

/**
 * The workers beyond its target that a pool needs to keep up with its stream and take its ready tasks within
 * `clearWithinMs`. It could use one for every task, but a node for each few tasks of a backlog is worth nobody's money.
 */
export function unmetWorkers(
  pool: Pool,
  { target }: Outcome,
  clearWithinMs: number,
  workers: readonly Worker[] = [],
): number {
  const forLoad = streamLoad(pool) * STREAM_MARGIN + workersToClear(pool, pool.taskTimeMs, clearWithinMs);
  const { floor, need } = demandOf(pool, workers);
  const wanted = Math.max(floor, Math.ceil(forLoad) + (pool.spare ?? 0));
  return Math.max(0, Math.min(need, wanted) - target);
}
