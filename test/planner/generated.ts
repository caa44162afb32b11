import fc from "fast-check";
import { Random } from "../../simulator/random.js";
import { fits, minus, NO_RESOURCES } from "../../src/model/resources.js";
import { DEFAULT_SIZING } from "../../src/model/snapshot.js";

const any = fc.constantFrom;
const rarely = (rare, usual?, odds = 7) =>
  fc.oneof({ arbitrary: fc.constant(usual), weight: odds }, { arbitrary: rare, weight: 1 });
const seldom = (...values) => rarely(any(...values), undefined, 15);

/** Nodes come in groups of one kind: mostly a few, and now and then dozens. */
const groupArbitrary = fc.record({
  count: rarely(fc.integer({ min: 10, max: 50 }), undefined, 4).chain((many) => (many ? any(many) : any(1, 1, 2))),
  capacity: fc.record({ cpu: any(4, 8, 16, 32), memoryMb: any(8192, 32_768, 65_536), gpu: rarely(any(1, 4), 0, 3) }),
  foreign: rarely(any({ cpu: 1.5, memoryMb: 3000, gpu: 0 }), NO_RESOURCES),
  labels: any({}, { disk: "ssd" }),
  maxWorkers: seldom(2, 5),
  eligible: rarely(any(false), true, 15),
  draining: rarely(any(true), false),
});

const poolArbitrary = fc.record({
  shape: fc.record({ cpu: any(0.5, 1, 2, 4, 8), memoryMb: any(512, 4096, 12_288, 24_576), gpu: rarely(any(1), 0, 4) }),
  nodeLabels: rarely(any({ disk: "ssd" }), {}, 4),
  concurrency: rarely(any(2, 8), 1),
  min: rarely(any(1, 3), 0),
  max: rarely(any(3, 10), Number.POSITIVE_INFINITY),
  maxPerNode: seldom(1, 2),
  weight: rarely(any(0.5, 4), 1),
  startupMs: any(5000, 20_000, 60_000),
  taskTimeMs: any(1000, 20_000, 300_000, 3_600_000),
  interruptible: rarely(any(false), true),
  ready: rarely(any(null), undefined, 15).chain((unknown) =>
    unknown === null ? any(null) : fc.oneof(fc.nat(5), fc.integer({ min: 20, max: 200 }), any(3000, 10_000, 50_000)),
  ),
  publishRate: rarely(any(0.01, 1), 0),
  starvedForMs: rarely(any(30_000, 600_000), 0),
  excluded: seldom("its workers keep failing"),
  probe: fc.boolean(),
  paused: seldom(true),
  pinned: seldom(0, 2, 12),
  dueInMs: seldom(-1000, 600_000, 7_200_000),
});

const STATES = ["busy", "busy", "busy", "busy", "idle", "running", "starting", "waiting", "draining"];

/** Up to `tries` workers on each node, wherever they fit. Only waiting ones may lack room. */
function workersOn(nodes, pools, tries: number, random: Random) {
  const pick = (choices) => choices[Math.floor(random.uniform() * choices.length)];
  const workers = [];
  for (const node of nodes) {
    let free = minus(node.capacity, node.foreign);
    const launched = [];
    for (let tried = 0; tried < tries; tried++) {
      const [pool, state] = [pick(pools), pick(STATES)];
      const { name, shape, maxPerNode } = pool;
      const isFull = launched.length === node.maxWorkers || launched.filter((of) => of === pool).length === maxPerNode;
      if (state !== "waiting") {
        if (pool.starvedForMs > 0 || isFull || !fits(shape, free)) continue;
        free = minus(free, shape);
        launched.push(pool);
      }
      const onTurn = (state === "starting" || state === "busy") && random.uniform() < 0.02;
      const unkillable = state === "draining" && random.uniform() < 0.5;
      workers.push({ id: `w${workers.length}`, pool: name, node: node.id, state, shape, onTurn, unkillable });
    }
  }
  return workers;
}

/** Clusters of up to 200 mixed nodes, in any state that an iteration could find them in. */
export const snapshots = fc
  .record({
    groups: fc.array(groupArbitrary, { minLength: 1, maxLength: 4 }),
    pools: fc.array(poolArbitrary, { minLength: 1, maxLength: 7 }),
    tries: any(0, 3, 8, 16),
    seed: fc.nat(),
    goal: any("finish-together", "shortest-wait"),
    supervisor: rarely(any("direct"), "smart"),
    gate: rarely(any("grow-only", "closed"), "open", 3),
    killBudgetMs: any(0, -1, 1e9),
  })
  .map(({ groups, tries, seed, goal, supervisor, gate, killBudgetMs, ...drawn }) => {
    const nodes = groups.flatMap(({ count, ...node }, group) =>
      Array.from({ length: count }, (_, index) => ({ ...node, id: `n${group}-${index}` })),
    );
    const named = drawn.pools.map((pool, index) => ({ ...DEFAULT_SIZING, ...pool, name: `p${index}` }));
    const workers = workersOn(nodes, named, tries, new Random(seed, "workers"));
    const pools = named.map((pool) => {
      const inFlight = workers.filter((worker) => worker.pool === pool.name && worker.state === "busy").length;
      return { ...pool, inFlight, peak: (pool.ready ?? 0) + inFlight };
    });
    const policy = { goal, supervisor, scaleAfterMs: 60_000, forceKillAfterMs: 120_000 };
    return { nodes, pools, workers, policy, gate, killBudgetMs };
  });
