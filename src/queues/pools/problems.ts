import type { Problem } from "../../model/problems.js";

const MAX_POOLS_NAMED = 10;

/** One problem for each distinct message, with the pools that it concerns. */
export function problemsByMessage(
  severity: Problem["severity"],
  messagesByPool: Iterable<readonly [pool: string, messages: readonly string[]]>,
): Problem[] {
  const poolsByMessage = new Map<string, Set<string>>();
  for (const [pool, messages] of messagesByPool) {
    for (const message of messages) poolsByMessage.set(message, (poolsByMessage.get(message) ?? new Set()).add(pool));
  }
  return [...poolsByMessage].map(([message, pools]) => ({ severity, message: `${named([...pools])}: ${message}` }));
}

function named(pools: readonly string[]): string {
  const more = pools.length > MAX_POOLS_NAMED ? ` and ${pools.length - MAX_POOLS_NAMED} more` : "";
  return `${pools.length === 1 ? "pool" : "pools"} ${pools.slice(0, MAX_POOLS_NAMED).join(", ")}${more}`;
}
