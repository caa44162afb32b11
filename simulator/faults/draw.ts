import { NO_RESOURCES, type Resources } from "../../src/model/resources.js";
import { DEFAULT_SIZING, GOALS, type Node, type Team } from "../../src/model/snapshot.js";
import { queuesOf } from "../../src/ports/pool-spec.js";
import { DEFAULT_SCALER_SETTINGS, type ScalerSettings } from "../../src/scaler/settings.js";
import { Random } from "../random.js";
import { type FaultPool, LONGEST_TASK_MS, PILL_WAYS, QUEUE_VIEWS, type Setup, showsFailures } from "./setup.js";
import type { FaultWorld } from "./world.js";

/** Tasks arrive, and faults happen, for this long. */
export const STORM_MS = 8 * 60_000;
/** The name of a pool that has no tasks, and whose folder is deleted on the way. */
export const DELETED_POOL = "doomed";

const MOST_NODES = 60;
/** In one pool. More could come in a row, and then could not be told from a release that crashes on every task. */
const MOST_POISON = 3;
const TEAMS = ["search", "crawl"];
const ZONES = ["east", "west"];
/** The defaults of the task service, and of a quorum queue. */
const ATTEMPTS = { "task-service": 3, broker: 21 };

const room = (cpu: number, memoryGb: number, gpu = 0): Resources => ({ cpu, memoryMb: memoryGb * 1024, gpu });
const NODE_SIZES = [room(4, 16), room(4, 16), room(6, 16), room(8, 32), room(4, 64), room(16, 16), room(8, 32, 2)];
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

/** Mostly small and contended, with short waits, so that one seed goes through much in little time. */
export function drawSetup(seed: number): Setup {
  const random = new Random(seed, "setup");
  const isLarge = random.chance(0.04);
  const count = isLarge ? random.between(10, MOST_NODES) : random.between(1, 4);
  const nodes = Array.from({ length: count }, (_, index) => ({
    ...faultNode(`n${index + 1}`, random.pick(NODE_SIZES)),
    labels: { zone: random.pick(ZONES) },
  }));
  const isCalm = random.chance(isLarge ? 0.5 : 0.25);
  const teams = random.chance(isCalm ? 0.4 : 0.2) ? drawTeams(random, count) : [];
  const names = [..."abcdefgh"].slice(0, random.between(2, isLarge ? 8 : 4));
  const pools: FaultPool[] = names.map((name, index) => ({
    ...drawPool(random, name, isLarge || teams.length > 0, random.pick(nodes)),
    team: teams[index % (teams.length + 1)]?.name,
  }));
  if (random.chance(0.3)) pools.push(faultPool(DELETED_POOL, { shape: room(1, 2), min: 1, startupMs: 5000 }));
  const source = random.pick(["task-service", "task-service", "broker"] as const);
  return {
    seed,
    nodes,
    pools,
    settings: { ...drawSettings(random), teams },
    source,
    maxAttempts: random.chance(0.4) ? ATTEMPTS[source] : undefined,
    view: random.pick(["activity", ...QUEUE_VIEWS]),
    pills: random.pick(PILL_WAYS),
    speculates: random.chance(0.25),
    isCalm,
    daemons: random.between(1, 2),
    tickMs: 1000,
  };
}

function drawTeams(random: Random, nodes: number): Team[] {
  return TEAMS.slice(0, random.pick([1, 1, 2])).map((name, index) => {
    // With two nodes, half of the cluster has room for the largest worker.
    const max = nodes > 1 ? random.pick([0.5, 1]) : 1;
    return { name, max, share: Math.min(max, random.pick(index === 0 ? [0, 0.3, 0.7, 0.7] : [0, 0.3])) };
  });
}

/** Whatever the pool asks of a node, `host` has it. */
function drawPool(random: Random, name: string, mayBeLarge: boolean, host: Node): FaultPool {
  const unlimited = Number.POSITIVE_INFINITY;
  const max = random.pick(mayBeLarge ? [5, 40, unlimited, unlimited] : [1, 2, 3, 5, unlimited]);
  const sometimes = <T>(choices: readonly T[]): T | undefined =>
    random.chance(0.12) ? random.pick(choices) : undefined;
  return faultPool(name, {
    shape: { ...random.pick(SHAPES), gpu: Number(host.capacity.gpu > 0 && random.chance(0.6)) },
    nodeLabels: sometimes([host.labels]) ?? {},
    lowerQueues: sometimes([[`${name}-low`]]),
    max,
    min: Math.min(max, random.pick([0, 0, 0, 1, 2])),
    fallback: random.pick([0, 0, 1]),
    concurrency: random.pick([1, 1, 1, 3]),
    weight: random.pick([1, 1, 3]),
    startupMs: random.pick([2000, 8000, 20_000]),
    redelivers: random.chance(0.75),
    maxPerNode: sometimes([1, 2]),
    maxWaitMs: sometimes([10_000, 60_000]),
    spare: sometimes([1]),
    cap: sometimes([1, 4]),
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
    consolidate: random.chance(0.25),
    maxDurationMs: random.pick([4 * 60_000, DEFAULT_SCALER_SETTINGS.maxDurationMs]),
  };
}

/** The queue must give such a task up. One that hands it out many times first must also show that it does. */
function canOutlastPoison(setup: Setup, redelivers = true): boolean {
  return setup.maxAttempts !== undefined && (setup.source !== "broker" || (showsFailures(setup) && redelivers));
}

/** A few batches for each pool, and for some a trickle. A few of the tasks may end their workers. */
export function drawLoad(world: FaultWorld): void {
  const random = new Random(world.setup.seed, "load");
  const { nodes, settings, isCalm } = world.setup;
  // A share is put to the test only while backlogs outlast the scaler's reaction.
  const clusterScale = Math.ceil(nodes.length / 4) * (isCalm && settings.teams?.length ? 4 : 1);
  for (const pool of world.setup.pools) {
    if (pool.name === DELETED_POOL) continue;
    const scale = Math.min(clusterScale, pool.max, pool.cap ?? pool.max);
    const meanMs = random.pick([5000, 20_000, 20_000, 90_000]);
    let poisonLeft = canOutlastPoison(world.setup, pool.redelivers) ? random.pick([0, 1, MOST_POISON]) : 0;
    const publish = (atMs: number): void => {
      const durationMs = Math.min(random.logNormal(meanMs, 0.8), LONGEST_TASK_MS);
      const queue = random.pick(queuesOf(pool));
      const isPoison = random.chance(0.15) && poisonLeft-- > 0;
      world.at(atMs, () => world.tasks.publish(queue, durationMs, world.nowMs, { isPoison }));
    };
    for (let batches = random.between(1, 3); batches > 0; batches--) {
      const atMs = random.between(0, 0.8 * STORM_MS);
      for (let tasks = random.between(1, Math.ceil((scale * 300_000) / meanMs)); tasks > 0; tasks--) publish(atMs);
    }
    for (let tasks = random.pick([0, 0, 8]); tasks > 0; tasks--) publish(random.between(0, STORM_MS - 1000));
  }
}
