import { plan } from "../../src/planner/planner.js";
import type { Lease } from "../../src/ports/lease.js";
import type { ScalerParts } from "../../src/scaler/api.js";
import type { Scenario } from "../scenario/scenario.js";
import type { World } from "../world/world.js";
import { SimulatedCluster } from "./cluster.js";
import { SimulatedQueues } from "./queues.js";
import { MemoryStore } from "./store.js";

const NO_ENV = {};
const UNCONTESTED: Lease = { acquire: async () => true, isHeld: () => true, release: async () => {} };

/** All that `createScaler` needs to run in the world. Spread it to replace or wrap a port. */
export function simulatedParts(world: World, scenario: Pick<Scenario, "pools" | "view" | "settings">): ScalerParts {
  const entries = scenario.pools.map((spec) => ({ name: spec.name, spec }));
  let launched = 0;
  return {
    pools: { read: async () => entries },
    cluster: new SimulatedCluster(world),
    queues: new SimulatedQueues(world, scenario.view),
    clock: { nowMs: () => world.nowMs, monotonicMs: () => world.nowMs },
    store: new MemoryStore(),
    lease: UNCONTESTED,
    planner: plan,
    settings: scenario.settings,
    newWorkerId: () => `w${++launched}`,
    workerEnv: () => NO_ENV,
    onEvent: () => {},
  };
}
