import { queuesOf } from "../../src/ports/pool-spec.js";
import type { ScenarioPool } from "./scenario.js";

/** A queue that a load arrives in. Pools are given by their index. */
export interface QueueLayout {
  /** The pools whose first queue it is. Their load arrives in it. */
  readonly feeders: number[];
  /** The pools whose workers take its tasks. */
  readonly servers: number[];
}

/** The batch master and a cap are modelled for one pool, so such a pool keeps its queue to itself. */
const isAlone = ({ batch, cap }: ScenarioPool): boolean => Boolean(batch ?? cap);
const keyOf = ({ fields }: ScenarioPool, queue: string): string => JSON.stringify([fields.source, queue]);

/** For each pool, the queues that it serves in order of priority. The first is the one that its own load arrives in. */
export function servedQueues(pools: readonly ScenarioPool[]): [QueueLayout, ...QueueLayout[]][] {
  const byKey = new Map<string, QueueLayout>();
  const firsts = pools.map((pool, index) => {
    const key = isAlone(pool) ? `${index}` : keyOf(pool, pool.queue);
    const queue = byKey.get(key) ?? { feeders: [], servers: [] };
    byKey.set(key, queue);
    queue.feeders.push(index);
    return queue;
  });
  return pools.map((pool, index) => {
    const later = isAlone(pool) ? [] : queuesOf(pool).slice(1);
    const served: [QueueLayout, ...QueueLayout[]] = [
      firsts[index] as QueueLayout,
      ...later.flatMap((name) => byKey.get(keyOf(pool, name)) ?? []),
    ];
    for (const { servers } of served) servers.push(index);
    return served;
  });
}

/** For each pool, the pools that shared queues link it to, itself among them. Linked pools get the same list. */
export function linkedPools(pools: readonly ScenarioPool[]): (readonly number[])[] {
  const groups = pools.map((_, index) => [index]);
  for (const [{ servers }] of servedQueues(pools)) {
    const joined = [...new Set(servers.flatMap((index) => groups[index] ?? []))];
    for (const index of joined) groups[index] = joined;
  }
  return groups;
}

export function sharedQueueNotes(pools: readonly ScenarioPool[]): string[] {
  return pools.filter(isAlone).flatMap((pool) => {
    const keys = queuesOf(pool).map((queue) => keyOf(pool, queue));
    const other = pools.find((one) => one !== pool && queuesOf(one).some((queue) => keys.includes(keyOf(one, queue))));
    const key = pool.batch ? "batch" : "cap";
    return other
      ? `${pool.name} shares a queue with ${other.name}, but with ${key} it runs only its own load here`
      : [];
  });
}
