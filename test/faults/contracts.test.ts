import { faultNode, faultPool } from "../../simulator/faults/draw.js";
import { PILL_WAYS, QUEUE_VIEWS, type Setup } from "../../simulator/faults/setup.js";
import { Simulation } from "../../simulator/faults/simulation.js";
import type { ScalerParts } from "../../src/scaler/api.js";
import { DEFAULT_SCALER_SETTINGS } from "../../src/scaler/settings.js";
import { clusterContract } from "../contracts/cluster.js";
import { leaseContract } from "../contracts/lease.js";
import { queuesContract } from "../contracts/queues.js";
import { storeContract } from "../contracts/store.js";

// The scaler's tests run on these ports, so they mean something only if the ports behave as the real ones do.

const HOUR = 3_600_000;
const shape = { cpu: 1, memoryMb: 1024, gpu: 0 };

/** The ports of each daemon, with no fault set and no scaler iterating. */
function open(setup: Partial<Setup> = {}) {
  const daemons: ScalerParts[] = [];
  const { world, store } = new Simulation(
    {
      seed: 1,
      nodes: [faultNode("n1", { cpu: 8, memoryMb: 8192, gpu: 0 })],
      pools: [],
      settings: DEFAULT_SCALER_SETTINGS,
      view: "activity",
      pills: "signal",
      speculates: false,
      daemons: 4,
      tickMs: 1000,
      ...setup,
    },
    (parts) => {
      daemons.push(parts);
      return parts;
    },
  );
  function addPool(name: string) {
    if (!world.pools.has(name)) world.pools.set(name, { spec: faultPool(name, { shape, startupMs: 2000 }) });
    return world.pools.get(name);
  }
  async function until(what: string, probe: () => unknown) {
    for (let step = 0; step < 60; step++) {
      if (await probe()) return;
      world.tick();
    }
    throw new Error(`Timed out waiting for ${what}`);
  }
  return { world, store, daemons, addPool, until };
}

for (const pills of PILL_WAYS) {
  clusterContract(
    `the fault world with pills by "${pills}"`,
    { signals: pills !== "fetch", finalPills: pills === "final", shared: false },
    () => {
      const { world, daemons, addPool, until } = open({ pills });
      return {
        cluster: daemons[0].cluster,
        reopen: () => daemons[1].cluster,
        until,
        isUp: (id) => world.nowMs > world.jobs.get(id)?.upAtMs,
        pool(behaviour) {
          const pool = addPool(behaviour);
          pool.crashing = behaviour === "failing";
          if (behaviour === "busy") world.tasks.publish(behaviour, 10 * HOUR, world.nowMs);
          return pool.spec;
        },
      };
    },
  );
}

const SOURCES = [...QUEUE_VIEWS.map((view) => ["task-service", view] as const), ["broker", "activity"] as const];

for (const [source, view] of SOURCES) {
  const traits = {
    inFlight: view !== "ready-only",
    counters: view === "activity" || view === "counts",
    activity: view === "activity",
    redelivers: true,
    missing: true,
    remote: false,
  };
  queuesContract(`the fault world's ${source} in the view "${view}"`, { ...traits, lists: false }, () => {
    const { world, daemons, addPool, until } = open({ source, view });
    return {
      queues: daemons[0].queues,
      until,
      pool: (name) => addPool(name).spec,
      missingPool: () => faultPool("missing", { shape }),
      publish({ queue }, count) {
        for (let task = 0; task < count; task++) world.tasks.publish(queue, HOUR, world.nowMs);
      },
      take({ queue }, id) {
        const work = world.tasks.take({ id, queue, node: "n1" }, world.nowMs);
        return {
          finish: () => world.tasks.report(work, world.nowMs),
          die: () => work.delivery.disconnect(world.nowMs),
        };
      },
    };
  });
}

storeContract("the fault world's store", () => {
  const { store, daemons } = open();
  return { open: () => daemons.pop().store, damage: (text) => store.replace(text) };
});

leaseContract("the fault world's lease", () => {
  const { daemons } = open();
  return () => daemons.pop().lease;
});
