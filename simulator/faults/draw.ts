import { NO_RESOURCES, type Resources } from "../../src/model/resources.js";
import { DEFAULT_SIZING, GOALS, type Node } from "../../src/model/snapshot.js";
import { DEFAULT_SCALER_SETTINGS, type ScalerSettings } from "../../src/scaler/settings.js";
import { Random } from "../random.js";
import { type FaultPool, PILL_WAYS, QUEUE_VIEWS, type Setup } from "./setup.js";
import type { FaultWorld } from "./world.js";

/** Tasks arrive, and faults happen, for this long. */
export const STORM_MS = 8 * 60_000;
/** The name of a pool that has no tasks, and whose folder is deleted on the way. */
export const DELETED_POOL = "doomed";

const room = (cpu: number, memoryGb: number): Resources => ({ cpu, memoryMb: memoryGb * 1024, gpu: 0 });
const NODE_SIZES = [room(4, 16), room(4, 16), room(6, 16), room(8, 32)];
/** Each fits an empty node. */
const SHAPES = [room(1, 2), room(1, 6), room(2, 2), room(2, 8), room(3, 12), room(4, 16)];

export function faultNode(id: string, capacity: Resources): Node {
  return { id, capacity, foreign: NO_RESOURCES, labels: {}, eligible: true, draining: false };
}

export function faultPool(name: string, fields: Partial<FaultPool> & Pick<FaultPool, "shape">): FaultPool {
  const launch = { command: ["worker"], env: {}, folder: name, pillSignal: "SIGTERM" };
  const revisions = { launchRevision: "v0", fileRevision: "v0" };
  return { ...DEFAULT_SIZING, ...launch, ...revisions, name, queue: name, source: { type: "embedded" }, ...fields };
}

/** Small and contended, with short waits, so that one seed goes through much in little time. */
export function drawSetup(seed: number): Setup {
  const random = new Random(seed, "setup");
  const pools = ["a", "b", "c", "d"].slice(0, random.between(2, 4)).map((name) => drawPool(random, name));
  if (random.chance(0.3)) pools.push(faultPool(DELETED_POOL, { shape: room(1, 2), min: 1, startupMs: 5000 }));
  return {
    seed,
    nodes: Array.from({ length: random.between(1, 4) }, (_, index) =>
      faultNode(`n${index + 1}`, random.pick(NODE_SIZES)),
    ),
    pools,
    settings: drawSettings(random),
    view: random.pick(["activity", ...QUEUE_VIEWS]),
    pills: random.pick(PILL_WAYS),
    speculates: random.chance(0.25),
    daemons: random.between(1, 2),
    tickMs: 1000,
  };
}

function drawPool(random: Random, name: string): FaultPool {
  const max = random.pick([1, 2, 3, 5, Number.POSITIVE_INFINITY]);
  return faultPool(name, {
    shape: random.pick(SHAPES),
    max,
    min: Math.min(max, random.pick([0, 0, 0, 1, 2])),
    fallback: random.pick([0, 0, 1]),
    concurrency: random.pick([1, 1, 1, 3]),
    weight: random.pick([1, 1, 3]),
    startupMs: random.pick([2000, 8000, 20_000]),
    redelivers: random.chance(0.75),
  });
}

function drawSettings(random: Random): ScalerSettings {
  return {
    ...DEFAULT_SCALER_SETTINGS,
    scaleAfterMs: random.pick([15_000, 30_000, 60_000]),
    observeWindowMs: random.pick([10_000, 60_000]),
    supervisor: random.pick(["smart", "smart", "smart", "direct"]),
    goal: random.pick(GOALS),
    forceKillAfterMs: random.pick([45_000, 120_000, Number.POSITIVE_INFINITY]),
    forceKillBudget: random.pick([0.005, Number.POSITIVE_INFINITY]),
    growEarly: random.chance(0.8),
    maxDurationMs: random.pick([4 * 60_000, DEFAULT_SCALER_SETTINGS.maxDurationMs]),
  };
}

/** A few batches for each pool, and for some a trickle. */
export function drawLoad(world: FaultWorld): void {
  const random = new Random(world.setup.seed, "load");
  for (const { queue } of world.setup.pools) {
    if (queue === DELETED_POOL) continue;
    const meanMs = random.pick([5000, 20_000, 20_000, 90_000]);
    const publish = (atMs: number): void => {
      const durationMs = Math.min(random.logNormal(meanMs, 0.8), 3 * 60_000);
      world.at(atMs, () => world.tasks.publish(queue, durationMs, world.nowMs));
    };
    for (let batches = random.between(1, 3); batches > 0; batches--) {
      const atMs = random.between(0, 0.8 * STORM_MS);
      for (let tasks = random.between(1, Math.ceil(300_000 / meanMs)); tasks > 0; tasks--) publish(atMs);
    }
    for (let tasks = random.pick([0, 0, 8]); tasks > 0; tasks--) publish(random.between(0, STORM_MS - 1000));
  }
}
