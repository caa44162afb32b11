import type { DraftPool } from "../draft-pool.js";

/** Puts first the pool whose next worker is worth the most for the room that it takes. */
export function mostUrgentFirst(a: DraftPool, b: DraftPool): number {
  return b.urgency - a.urgency || a.index - b.index;
}

/** The pools that meet a condition, kept in order of urgency while their counts change. */
export class ByUrgency {
  readonly pools: DraftPool[];
  readonly #belongs: (pool: DraftPool) => boolean;

  constructor(pools: readonly DraftPool[], belongs: (pool: DraftPool) => boolean) {
    this.pools = pools.filter(belongs).sort(mostUrgentFirst);
    this.#belongs = belongs;
  }

  /** To be called with all the pools whose counts have changed. */
  update(changed: ReadonlySet<DraftPool>): void {
    for (const pool of changed) {
      const at = this.pools.indexOf(pool);
      if (at >= 0) this.pools.splice(at, 1);
    }
    for (const pool of changed) if (this.#belongs(pool)) this.pools.splice(this.#placeOf(pool), 0, pool);
  }

  #placeOf(pool: DraftPool): number {
    let [low, high] = [0, this.pools.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (mostUrgentFirst(this.pools[middle] as DraftPool, pool) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
