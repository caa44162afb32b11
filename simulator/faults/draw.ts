import { NO_RESOURCES, type Resources } from "../../src/model/resources.js";
import { DEFAULT_SIZING, GOALS, type Node } from "../../src/model/snapshot.js";
import { DEFAULT_SCALER_SETTINGS, type ScalerSettings } from "../../src/scaler/settings.js";
import { Dice } from "./dice.js";
import { type FaultPool, PILL_WAYS, QUEUE_VIEWS, type Setup } from "./setup.js";
import type { FaultWorld } from "./world.js";

/** Tasks arrive, and faults happen, for this long. */
export const STORM_MS = 8 * 60_000;
/** The name of a pool that has no tasks, and whose folder is deleted on the way. */
export const DOOMED_POOL = "doomed";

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
  const dice = new Dice(seed, "setup");
  const pools = ["a", "b", "c", "d"].slice(0, dice.between(2, 4)).map((name) => drawPool(dice, name));
  if (dice.chance(0.3)) pools.push(faultPool(DOOMED_POOL, { shape: room(1, 2), min: 1, startupMs: 5000 }));
  return {
    seed,
    nodes: Array.from({ length: dice.between(1, 4) }, (_, index) => faultNode(`n${index + 1}`, dice.pick(NODE_SIZES))),
    pools,
    settings: drawSettings(dice),
    view: dice.pick(["activity", ...QUEUE_VIEWS]),
    pills: dice.pick(PILL_WAYS),
    speculates: dice.chance(0.25),
    daemons: dice.between(1, 2),
    tickMs: 1000,
  };
}

function drawPool(dice: Dice, name: string): FaultPool {
  const max = dice.pick([1, 2, 3, 5, Number.POSITIVE_INFINITY]);
  return faultPool(name, {
    shape: dice.pick(SHAPES),
    max,
    min: Math.min(max, dice.pick([0, 0, 0, 1, 2])),
    fallback: dice.pick([0, 0, 1]),
    concurrency: dice.pick([1, 1, 1, 3]),
    weight: dice.pick([1, 1, 3]),
    startupMs: dice.pick([2000, 8000, 20_000]),
    redelivers: dice.chance(0.75),
  });
}

function drawSettings(dice: Dice): ScalerSettings {
  return {
    ...DEFAULT_SCALER_SETTINGS,
    scaleAfterMs: dice.pick([15_000, 30_000, 60_000]),
    observeWindowMs: dice.pick([10_000, 60_000]),
    supervisor: dice.pick(["smart", "smart", "smart", "direct"]),
    goal: dice.pick(GOALS),
    forceKillAfterMs: dice.pick([45_000, 120_000, Number.POSITIVE_INFINITY]),
    forceKillBudget: dice.pick([0.005, Number.POSITIVE_INFINITY]),
    growEarly: dice.chance(0.8),
    maxDurationMs: dice.pick([4 * 60_000, DEFAULT_SCALER_SETTINGS.maxDurationMs]),
  };
}

/** A few batches for each pool, and for some a trickle. */
export function drawLoad(world: FaultWorld): void {
  const dice = new Dice(world.setup.seed, "load");
  for (const { queue } of world.setup.pools) {
    if (queue === DOOMED_POOL) continue;
    const meanMs = dice.pick([5000, 20_000, 20_000, 90_000]);
    const publish = (atMs: number): void => {
      const durationMs = Math.min(dice.logNormal(meanMs, 0.8), 3 * 60_000);
      world.at(atMs, () => world.tasks.publish(queue, durationMs, world.nowMs));
    };
    for (let batches = dice.between(1, 3); batches > 0; batches--) {
      const atMs = dice.between(0, 0.8 * STORM_MS);
      for (let tasks = dice.between(1, Math.ceil(300_000 / meanMs)); tasks > 0; tasks--) publish(atMs);
    }
    for (let tasks = dice.pick([0, 0, 8]); tasks > 0; tasks--) publish(dice.between(0, STORM_MS - 1000));
  }
}
