import { DEFAULT_SCALER_SETTINGS } from "../../src/scaler/settings.js";
import { Random } from "../random.js";
import { faultNode, faultPool } from "./draw.js";
import { Simulation } from "./simulation.js";

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const NODE = { cpu: 4, memoryMb: 16_384, gpu: 0 };
const MILD_FAULTS = { crashes: 0.0005, staleReads: 0.05, writeErrors: 0.02, lostReplies: 0.02, queueErrors: 0.01 };

/**
 * One daemon that never restarts, in a cluster where everything with a name comes and goes: every hour brings batches,
 * and every day a new pool and a new node in place of old ones, a roll, and a crash loop.
 */
export class Endurance {
  readonly simulation: Simulation;
  readonly #random = new Random(1, "endurance");
  #day = 0;

  constructor(intervalMs: number) {
    this.simulation = new Simulation({
      seed: 1,
      nodes: [faultNode("n1", NODE), faultNode("n2", NODE)],
      pools: [poolOf("a", "a", 1), poolOf("b", "b", 2)],
      settings: { ...DEFAULT_SCALER_SETTINGS, intervalMs },
      view: "activity",
      pills: "signal",
      speculates: false,
      daemons: 1,
      tickMs: intervalMs,
    });
    Object.assign(this.simulation.world.chances, MILD_FAULTS);
  }

  async runDay(): Promise<void> {
    const { simulation } = this;
    const { world, judge } = simulation;
    const name = `day-${++this.#day}`;
    const pool = { spec: poolOf(name, "daily", 1), crashing: true, folderGone: false };
    world.pools.set(name, pool);
    world.addNode(faultNode(name, NODE));
    for (let hour = 0; hour < 20; hour++) {
      for (const queue of ["a", "b", "daily"]) this.#publishBatch(queue);
      await simulation.run(HOUR_MS);
      pool.crashing = false;
      if (hour === 10) await simulation.control({ type: "roll", pool: "a" });
    }
    await simulation.run(2 * HOUR_MS);
    pool.folderGone = true;
    judge.goneSinceMs.set(pool, world.nowMs);
    const node = world.nodes.get(name);
    if (node) node.cutOffAtMs = world.nowMs;
    await simulation.run(2 * HOUR_MS);
    if (node) world.reconnect(node);
    world.nodes.delete(name);
    world.pools.delete(name);
  }

  #publishBatch(queue: string): void {
    const { tasks, nowMs } = this.simulation.world;
    for (let count = this.#random.between(0, 20); count > 0; count--) {
      tasks.publish(queue, this.#random.logNormal(5 * MINUTE_MS, 0.5), nowMs);
    }
  }
}

function poolOf(name: string, queue: string, cpu: number): ReturnType<typeof faultPool> {
  return faultPool(name, { queue, shape: { cpu, memoryMb: 2048, gpu: 0 } });
}
