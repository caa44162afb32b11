import type { DraftPool } from "../draft-pool.js";

/** Why a pool gets no further worker, even where there is room for one. */
export type GrowthLimit = "grow-limit" | "outruns-startup";

export function growthLimit(pool: DraftPool): GrowthLimit | undefined {
  const { count, demand } = pool;
  if (count < demand.floor) return undefined;
  if (count >= demand.growLimit || count + pool.outgoing >= pool.spec.max + (pool.spec.surge ?? 0)) return "grow-limit";
  return pool.outrunsStartup ? "outruns-startup" : undefined;
}

/** Whether the pool may have one more worker than the draft gives it. */
export function mayGrow(pool: DraftPool): boolean {
  return growthLimit(pool) === undefined;
}

/** Rule 4: it has work, may have a worker, and has none in the draft. */
export function lacksFirstWorker(pool: DraftPool): boolean {
  return pool.count === 0 && pool.demand.active && mayGrow(pool);
}
