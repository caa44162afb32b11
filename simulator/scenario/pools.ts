import { type PoolFields, resourcesOf, sizingOf } from "../../src/config/pools/pool-fields.js";
import { queueNamesOf } from "../../src/config/pools/queue-names.js";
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
    priority: fields.priority,
    launchRevision: "1",
    fileRevision: "1",
  };
}
