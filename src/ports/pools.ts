import type { PoolEntry } from "./pool-spec.js";

/** The pools that the operator has defined. */
export interface Pools {
  /** With the windows that are open at `nowMs` applied. Rejects when `pools.dir` cannot be read. */
  read(nowMs: number): Promise<readonly PoolEntry[]>;
}
