import type { Context } from "../context.js";

/** A pause holds a pool as it is, so one whose workers have ended, as local ones do with the daemon, stays without. */
export function warnOfStalledPauses({ state, warnings }: Context): void {
  const stalled = [...state.pools.values()]
    .filter((pool) => pool.spec && state.isPaused(pool) && state.workers.of(pool.name).length === 0)
    .filter(({ ready, sizing }) => (ready ?? 0) > 0 || sizing.min > 0)
    .map(({ name }) => name);
  if (stalled.length === 0) return;
  warnings.raise(`Paused without a worker, so nothing runs until poolwright resume: ${stalled.join(", ")}`);
}
