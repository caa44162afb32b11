import type { Context } from "../../context.js";
import type { TrackedPool } from "../../state/tracked-pool.js";

/** A size that a pool may not exceed while its launch is in doubt. It stops no launched worker. */
export interface GrowthHold {
  readonly workers: number;
  /** That size includes one worker that has not been asked for yet. */
  readonly mayAdd: boolean;
  /** Its release is on trial, or its workers have crashed and the source has yet to show whether tasks succeed. */
  readonly cause: "roll" | "crashes";
}

export function growthHold({ state }: Context, pool: TrackedPool): GrowthHold | undefined {
  const isCrashing = pool.crashes.tooManySinceMs !== undefined;
  if ((!isCrashing && pool.rollout.trial?.isProved !== false) || pool.excluded !== undefined) return undefined;
  const staying = state.workers
    .of(pool.name)
    .filter((worker) => !worker.isLeaving && !worker.retire && worker.phase !== "reserved");
  const mayAdd = !isCrashing && staying.every(({ revision }) => revision !== pool.revision);
  return { workers: staying.length + Number(mayAdd), mayAdd, cause: isCrashing ? "crashes" : "roll" };
}
