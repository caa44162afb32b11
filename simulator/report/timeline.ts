import { sum } from "../../src/model/resources.js";
import { usableRoom } from "../../src/planner/policy/can-host.js";
import { allNodes, type Scenario } from "../scenario/scenario.js";
import type { World } from "../world/world.js";
import type { Frame, Sample, Timeline } from "./data.js";

const MAX_SAMPLES = 600;
const MAX_FRAMES = 120;
/** Over all frames of a run, so that a large cluster gets fewer of them. */
const MAX_TILES = 10_000;

/** The timeline fills as the world runs. */
export function recordTimeline(world: World, scenario: Scenario): Timeline {
  const nodes = allNodes(scenario);
  const indexOf = new Map(nodes.map(({ id }, index) => [id, index]));
  const frame = (): Frame => ({
    timeS: world.nowMs / 1000,
    nodes: Array.from(world.nodes.values(), ({ id, workers }) => [
      indexOf.get(id) ?? 0,
      ...Array.from(workers, ({ pool }) => pool.index),
    ]),
  });
  const frameLimit = Math.max(4, Math.min(MAX_FRAMES, 2 * Math.floor(MAX_TILES / nodes.length / 2)));
  return { nodes, samples: evenly(world, MAX_SAMPLES, () => sample(world)), frames: evenly(world, frameLimit, frame) };
}

/** The run's length is not known in advance, so on reaching the (even) limit this drops every other one and slows down. */
function evenly<T>(world: World, limit: number, take: () => T): T[] {
  const taken: T[] = [];
  let stepMs = 1000;
  const tick = (): void => {
    if (world.done) return;
    if (taken.push(take()) === limit) {
      taken.splice(0, limit, ...taken.filter((_, index) => index % 2 === 0));
      stepMs *= 2;
    }
    world.at(taken.length * stepMs, tick);
  };
  world.at(0, tick);
  return taken;
}

function sample(world: World): Sample {
  const pools = [...world.pools.values()];
  const workers = [...world.workers.values()];
  const total = sum(Array.from(world.nodes.values(), (node) => usableRoom(node.spec)));
  const busy = sum(workers.filter(({ attempts }) => attempts.length > 0).map(({ shape }) => shape));
  const held = sum(workers.map(({ shape }) => shape));
  const fraction = (part: number, whole: number): number => (whole > 0 ? Math.round((1000 * part) / whole) / 1000 : 0);
  return {
    timeS: world.nowMs / 1000,
    workers: pools.map((pool) => pool.workers.size),
    ready: pools.map((pool) => pool.backlog.size),
    cpuBusy: fraction(busy.cpu, total.cpu),
    memoryBusy: fraction(busy.memoryMb, total.memoryMb),
    cpuHeld: fraction(held.cpu, total.cpu),
  };
}
