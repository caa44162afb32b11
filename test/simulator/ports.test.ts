import { expect, it } from "vitest";
import { SimulatedCluster } from "../../simulator/ports/cluster.js";
import { SimulatedQueues } from "../../simulator/ports/queues.js";
import { MemoryStore } from "../../simulator/ports/store.js";
import { VIEWS } from "../../simulator/scenario/scenario.js";
import { createWorld } from "../../simulator/world/create-world.js";
import type { World } from "../../simulator/world/world.js";
import { clusterContract } from "../contracts/cluster.js";
import { poolSpec } from "../contracts/pool-spec.js";
import { queuesContract } from "../contracts/queues.js";
import { storeContract } from "../contracts/store.js";
import { SMALL, scenarioOf } from "./scenarios.js";

const untilIn = (world: World) => async (what: string, probe: () => unknown) => {
  for (let step = 0; step < 60; step++) {
    if (await probe()) return;
    world.advanceTo(world.nowMs + 1000);
  }
  throw new Error(`Timed out waiting for ${what}`);
};

clusterContract("the simulated cluster", { signals: true, shared: false }, () => {
  const scenario = scenarioOf({
    pools: { idle: SMALL.pools.a, busy: SMALL.pools.a, failing: SMALL.pools.a },
    load: [{ pool: "busy", tasks: 5, duration: "10h" }],
    crashes: [{ pool: "failing", meanLife: "1s" }],
  });
  const world = createWorld(scenario);
  return {
    cluster: new SimulatedCluster(world),
    pool: (behaviour) => scenario.pools.find(({ name }) => name === behaviour),
    isUp: (id) => world.workers.get(id)?.up ?? false,
    until: untilIn(world),
  };
});

for (const view of VIEWS) {
  const traits = {
    inFlight: true,
    counters: true,
    activity: view === "embedded",
    redelivers: true,
    lists: false as const,
    missing: true,
    remote: false,
  };
  queuesContract(`the simulated queues in the ${view} view`, traits, () => {
    const shape = { ...SMALL.pools.a, startup: 0 };
    // Each task is longer than the last, and arrives only once `publish` gives it a time and a pool.
    const load = Array.from({ length: 10 }, (_, row) => ({
      pool: "a",
      at: "1000d",
      tasks: 1,
      duration: `${row + 1}h`,
    }));
    const scenario = scenarioOf({ pools: { a: shape, b: shape }, load });
    const world = createWorld(scenario);
    const unused = [...world.pools.values()];
    let published = 0;
    return {
      queues: new SimulatedQueues(world, view),
      until: untilIn(world),
      missingPool: () => poolSpec("missing"),
      pool(name) {
        world.pools.set(name, unused.shift());
        return poolSpec(name);
      },
      publish({ name }, count) {
        scenario.workload.pool.fill(world.pools.get(name).index, published, published + count);
        scenario.workload.arrivalMs.fill(world.nowMs, published, published + count);
        published += count;
        world.advanceTo(world.nowMs);
      },
      take({ name }, id) {
        const worker = world.place(id, world.pools.get(name), world.nodes.get("n-1"));
        world.advanceTo(world.nowMs);
        return {
          die: () => world.kill(worker),
          finish() {
            world.pill(worker);
            world.advanceTo(worker.attempts[0].finish.atMs);
          },
        };
      },
    };
  });
}

storeContract("the simulator's store", () => {
  const store = new MemoryStore();
  return { open: () => store };
});

it("shows RabbitMQ's figures 10 s late, with no word of who is busy", async () => {
  const scenario = scenarioOf({ load: [{ pool: "a", at: "20s", tasks: 3, duration: "1s" }] });
  const world = createWorld(scenario);
  const queues = new SimulatedQueues(world, "rabbitmq");
  const readAt = async (atMs: number) => {
    world.advanceTo(atMs);
    return (await queues.read(scenario.pools)).get("a");
  };
  expect(await readAt(29_999)).toMatchObject({ ready: 0 });
  expect(await readAt(30_000)).toEqual({
    kind: "known",
    ready: 3,
    inFlight: 0,
    published: 3,
    completed: 0,
    lagMs: 10_000,
  });
});

it("keeps a start waiting until its node has room", async () => {
  const scenario = scenarioOf({ nodes: [{ name: "n", cpu: 2, memory: "4GB" }] });
  const world = createWorld(scenario);
  const cluster = new SimulatedCluster(world);
  const [pool] = scenario.pools;
  const phases = async () => (await cluster.read()).workers.map(({ id, phase }) => `${id} ${phase}`);
  for (const id of ["first", "second"])
    await cluster.start({ id, pool, node: "n-1", shape: pool.shape, revision: "1", env: {} });
  expect(await phases()).toEqual(["first starting", "second waiting"]);
  await cluster.kill("first");
  world.advanceTo(0);
  expect(await phases()).toEqual(["second starting"]);
});
