import type { PoolFacts } from "../ports/cluster.js";
import type { PoolSpec } from "../ports/pool-spec.js";

/** The facts of a cluster that knows nothing of a pool but why it cannot run it. */
export function poolProblems(
  pools: readonly PoolSpec[],
  problemOf: (pool: PoolSpec) => string | undefined,
): Map<string, PoolFacts> {
  const facts = new Map<string, PoolFacts>();
  for (const pool of pools) {
    const problem = problemOf(pool);
    if (problem) facts.set(pool.name, { problem });
  }
  return facts;
}
