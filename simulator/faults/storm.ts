import type { Control } from "../../src/scaler/api.js";
import { Random } from "../random.js";
import { DELETED_POOL, STORM_MS } from "./draw.js";
import type { BadRelease, Job, WorldNode, WorldPool } from "./job.js";
import { type Chances, WORST_CHANCES } from "./setup.js";
import type { Simulation } from "./simulation.js";

const HOUR_MS = 3_600_000;

interface Target {
  readonly simulation: Simulation;
  readonly random: Random;
  readonly pool: WorldPool;
  readonly node: WorldNode;
  /** Controls that an operator is about to send. */
  readonly controls: Control[];
}

/** Begins a fault, and gives what ends it. */
type Episode = (target: Target) => (() => void) | undefined;

function during<K extends string>(flags: { [key in K]?: boolean | undefined }, flag: K): () => void {
  flags[flag] = true;
  return () => {
    flags[flag] = false;
  };
}

function markGone({ judge, world }: Simulation, pool: WorldPool): void {
  if (!judge.goneSinceMs.has(pool)) judge.goneSinceMs.set(pool, world.nowMs);
}

function release({ pool, random }: Target, how: BadRelease | undefined): void {
  const revision = `v${random.between(1, 1e9)}`;
  pool.spec = { ...pool.spec, launchRevision: revision, fileRevision: revision };
  pool.badRelease = how;
}

/** It ends with another release. */
function badRelease(target: Target, how: BadRelease): () => void {
  release(target, how);
  return () => release(target, undefined);
}

/** It is as large as one of the pool's workers. */
function otherOwnersJob({ simulation: { world }, pool, node, random }: Target, how: Pick<Job, "isService">) {
  const job = world.submit(`${pool.spec.name}-x-${random.between(1, 1e9)}`, pool, node, pool.spec.shape, "v0", false);
  job.isService = how.isService;
  return () => {
    world.kill(job);
    world.jobs.delete(job.id);
  };
}

const EPISODES: Readonly<Record<string, Episode>> = {
  "crash loop": ({ pool }) => during(pool, "crashing"),
  "invalid worker.yml": ({ pool }) => during(pool, "invalid"),
  "unknown figures": ({ pool }) => during(pool, "unknown"),
  "queue deleted": ({ simulation, pool }) => {
    markGone(simulation, pool);
    return during(pool, "queueGone");
  },
  "broken node": ({ node }) => during(node, "broken"),
  "node places nothing": ({ node }) => during(node, "refuses"),
  "node cut off": ({ simulation: { world }, node }) => {
    node.cutOffAtMs ??= world.nowMs;
    return () => world.reconnect(node);
  },
  "node drained": ({ node }) => {
    node.spec = { ...node.spec, eligible: false, draining: true };
    return () => {
      node.spec = { ...node.spec, eligible: true, draining: false };
    };
  },
  "node joins": ({ simulation: { world }, node }) =>
    void world.addNode({ ...node.spec, id: `n${world.nodes.size + 1}`, eligible: true, draining: false }),
  // It takes room without warning, and tasks from our queue, so the scaler gets to hear its name.
  "another owner's consumer": (target) => otherOwnersJob(target, { isService: false }),
  "another owner's service": (target) => otherOwnersJob(target, { isService: true }),
  "clock jumps": ({ simulation: { world, judge }, random }) => {
    world.clockErrorMs += random.pick([-1, 1]) * random.pick([30_000, HOUR_MS, 13 * HOUR_MS]);
    judge.clockJumped = true;
    return undefined;
  },
  "daemon restarts": ({ simulation, random }) =>
    void simulation.restart(random.between(0, simulation.daemons.length - 1), random.pick([1000, 30_000])),
  "state damaged": ({ simulation, random }) => void (random.chance(0.4) && simulation.store.damage()),
  "worker.yml edited": (target) => void release(target, target.pool.badRelease),
  "release fails every task": (target) => badRelease(target, "fails"),
  "release crashes on every task": (target) => badRelease(target, "crashes"),
  "worker preempted": ({ simulation: { world }, pool }) => {
    const [job] = world.workersOf(pool.spec.name);
    if (job?.isReachable) world.preempt(job);
    return undefined;
  },
  "operator rolls": ({ pool, controls }) => void controls.push({ type: "roll", pool: pool.spec.name }),
  "operator pauses": ({ pool, controls }) => {
    controls.push({ type: "pause", pool: pool.spec.name });
    return () => controls.push({ type: "resume", pool: pool.spec.name });
  },
  "operator pins": ({ simulation: { world, judge }, pool, random, controls }) => {
    const { name, max } = pool.spec;
    judge.pinned.add(pool);
    controls.push({
      type: "pin",
      pool: name,
      workers: Math.min(max, random.between(0, 3)),
      untilMs: world.wallMs + HOUR_MS,
    });
    return () => controls.push({ type: "unpin", pool: name });
  },
};

function byChance(fault: keyof Chances): Episode {
  return ({ simulation: { world }, random }) => {
    // A worker that ignores its pill stays for as long as a pill waits.
    if (fault === "ignoredPills" && world.setup.settings.maxDurationMs > HOUR_MS) return undefined;
    world.chances[fault] = WORST_CHANCES[fault] * random.pick([0.2, 0.5, 1]);
    return () => {
      world.chances[fault] = 0;
    };
  };
}

/** What happens even where every back end works. */
const CALM_EPISODES = new Set([
  "node joins",
  "another owner's service",
  "worker.yml edited",
  "release fails every task",
  "release crashes on every task",
  "worker preempted",
]);

const CHANCE_FAULTS = Object.keys(WORST_CHANCES) as (keyof Chances)[];
const ALL_EPISODES = [...Object.entries(EPISODES), ...CHANCE_FAULTS.map((fault) => [fault, byChance(fault)] as const)];

/**
 * Puts a seed's faults on the agenda, all of which end within `STORM_MS`. Each seed has only some kinds: with all of
 * them at once, the scaler would hardly ever get as far as acting. Gives the list that fills with operators' controls.
 */
export function drawStorm(simulation: Simulation): Control[] {
  const { world } = simulation;
  const random = new Random(world.setup.seed, "storm");
  const controls: Control[] = [];
  const pools = [...world.pools.values()].filter(({ spec }) => spec.name !== DELETED_POOL);
  const { isCalm } = world.setup;
  const share = random.pick([0.1, 0.2, 0.35]) * (isCalm ? 2 : 1);
  const episodes = ALL_EPISODES.filter(([name]) => (!isCalm || CALM_EPISODES.has(name)) && random.chance(share));
  for (const [name, episode] of episodes) {
    for (let times = random.between(1, 3); times > 0; times--) {
      const target = {
        simulation,
        random,
        controls,
        pool: random.pick(pools),
        node: random.pick([...world.nodes.values()]),
      };
      const fromMs = random.between(0, STORM_MS - 20_000);
      const untilMs = Math.min(STORM_MS, fromMs + random.pick([10_000, 45_000, 150_000, STORM_MS]));
      const label = `${name} (${target.pool.spec.name}, ${target.node.spec.id})`;
      world.at(fromMs, () => {
        world.trace?.(`fault begins: ${label}`);
        const end = episode(target);
        if (!end) return;
        world.at(untilMs, () => {
          world.trace?.(`fault ends: ${label}`);
          end();
        });
      });
    }
  }
  const deleted = world.pools.get(DELETED_POOL);
  if (deleted) {
    world.at(random.between(0, STORM_MS), () => {
      markGone(simulation, deleted);
      deleted.folderGone = true;
    });
  }
  return controls;
}
