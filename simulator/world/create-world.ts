import { Random } from "../random.js";
import type { Crashes, Scenario, ScenarioEvent } from "../scenario/scenario.js";
import { World } from "./world.js";

/** The scenario's world at time 0, with its events and crashes on the agenda. */
export function createWorld(scenario: Scenario): World {
  const world = new World(scenario);
  for (const event of scenario.events) world.at(event.atMs, () => applyEvent(world, event));
  for (const [index, crashes] of scenario.crashes.entries()) {
    crashAtRandom(world, crashes, new Random(scenario.seed, `crashes ${index}`));
  }
  return world;
}

function applyEvent(world: World, event: ScenarioEvent): void {
  switch (event.type) {
    case "add-nodes":
      for (const node of event.nodes) world.addNode(node);
      break;
    case "remove-node":
      world.removeNode(event.node);
      break;
    case "drain-node":
      world.drainNode(event.node);
      break;
    case "other-job":
      world.otherJobs.submit(event.job);
      break;
    case "crash": {
      const oldest = [...(world.pools.get(event.pool)?.workers ?? [])].slice(0, event.workers);
      for (const worker of oldest) world.kill(worker, "failed");
    }
  }
}

function crashAtRandom(world: World, { pool, meanLifeMs, fromMs, untilMs }: Crashes, random: Random): void {
  world.watch({
    workerUp(worker) {
      if (worker.pool.spec.name !== pool) return;
      const atMs = Math.max(world.nowMs, fromMs) + random.exponential(meanLifeMs);
      if (atMs < untilMs) world.at(atMs, () => world.kill(worker, "failed"));
    },
  });
}
