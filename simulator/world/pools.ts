import { SimulatedMaster } from "../batch/master.js";
import type { Scenario, ScenarioPool } from "../scenario/scenario.js";
import { type QueueLayout, servedQueues } from "../scenario/shared-queues.js";
import { Backlog } from "./backlog.js";
import { SharedDatabase } from "./database.js";
import { QueueCap } from "./queue-cap.js";
import type { QueueHost, WorldPool, WorldQueue } from "./state.js";

/** The scenario's pools with their queues and databases, and no task or worker yet. */
export function createPools(
  world: QueueHost,
  { pools, workload, databases }: Pick<Scenario, "pools" | "workload" | "databases">,
): WorldPool[] {
  const shared = databases.map(({ capacity }) => new SharedDatabase(world, capacity));
  const queues = new Map<QueueLayout, WorldQueue>();
  const queueOf = (layout: QueueLayout): WorldQueue => {
    const { name, master, cap } = pools[layout.feeders[0] ?? 0] as ScenarioPool;
    const queue: WorldQueue = queues.get(layout) ?? {
      backlog: master ? new SimulatedMaster(world, name, master) : new Backlog(workload.arrivalMs),
      cap: cap && new QueueCap(world, cap, () => world.dispatch(queue)),
      pools: [],
      inFlight: 0,
      published: 0,
      completed: 0,
    };
    queues.set(layout, queue);
    return queue;
  };
  return servedQueues(pools).map((layouts, index) => {
    const spec = pools[index] as ScenarioPool;
    const pool: WorldPool = {
      spec,
      index,
      queue: queueOf(layouts[0]),
      served: layouts.map(queueOf),
      database: shared[databases.findIndex((database) => database.pools.includes(spec.name))],
      workers: new Set(),
      consumers: new Set(),
    };
    for (const queue of pool.served) queue.pools.push(pool);
    return pool;
  });
}
