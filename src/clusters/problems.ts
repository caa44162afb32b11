import type { Problem } from "../model/problems.js";
import type { PoolFacts } from "../ports/cluster.js";
import type { PoolSpec } from "../ports/pool-spec.js";

export const warning = (message: string): Problem => ({ severity: "warning", message });
export const failure = (message: string): Problem => ({ severity: "error", message });
export const aboutPool = ({ name }: PoolSpec, text: string): string => `pool ${name}: ${text}`;

/** Pools that share a cause, such as a missing right, each report it. */
export function distinct(problems: readonly Problem[]): Problem[] {
  return [...new Map(problems.map((problem) => [problem.message, problem])).values()];
}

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
