import { type PoolFields, resourcesOf, sizingOf } from "../../src/config/pools/pool-fields.js";
import { queueNamesOf } from "../../src/config/pools/queue-names.js";
import { queuesOf } from "../../src/ports/pool-spec.js";
import type { ScenarioPool } from "./scenario.js";

/** What a worker would be launched with plays no part in a simulation. */
export function scenarioPool(name: string, fields: PoolFields & Pick<ScenarioPool, "batch" | "cap">): ScenarioPool {
  return {
    ...sizingOf(fields),
    name,
    ...queueNamesOf(fields, name),
    fields,
    batch: fields.batch,
    cap: fields.cap,
    source: { type: "embedded" },
    command: ["simulated"],
    shape: resourcesOf(fields),
    env: {},
    folder: ".",
    pillSignal: "SIGTERM",
    interruptible: fields.interruptible,
    launchRevision: "1",
    fileRevision: "1",
  };
}

/** A load row gives its tasks to one pool, whose shape and figures they then have, so no two pools share a backlog. */
export function sharedQueueNotes(pools: readonly ScenarioPool[]): string[] {
  const firstByQueue = new Map<string, string>();
  return pools.flatMap((pool) =>
    queuesOf(pool).flatMap((queue) => {
      const first = firstByQueue.get(queue);
      if (first !== undefined)
        return `${first} and ${pool.name} share the queue "${queue}", but here each runs only its own load`;
      firstByQueue.set(queue, pool.name);
      return [];
    }),
  );
}
