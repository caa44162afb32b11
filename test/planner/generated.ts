import fc from "fast-check";
import { fits, minus } from "../../src/model/resources.js";
import { DEFAULT_SIZING } from "../../src/model/snapshot.js";

const any = fc.constantFrom;
const rarely = (rare, usual) => fc.oneof({ arbitrary: fc.constant(usual), weight: 7 }, { arbitrary: rare, weight: 1 });

const nodeArbitrary = fc.record({
  capacity: fc.record({ cpu: any(4, 8, 16, 32), memoryMb: any(8192, 32_768, 65_536), gpu: rarely(any(1, 2), 0) }),
  foreign: rarely(fc.constant({ cpu: 1.5, memoryMb: 3000, gpu: 0 }), { cpu: 0, memoryMb: 0, gpu: 0 }),
  labels: any({}, { disk: "ssd" }),
  eligible: rarely(fc.constant(false), true),
  draining: rarely(fc.constant(true), false),
  drainEndsInMs: fc.constant(0),
});

const poolArbitrary = fc.record({
  shape: fc.record({ cpu: any(0.5, 1, 2, 4, 8), memoryMb: any(512, 4096, 12_288, 24_576), gpu: rarely(any(1), 0) }),
  nodeLabels: rarely(fc.constant({ disk: "ssd" }), {}),
  concurrency: rarely(any(2, 8), 1),
  min: rarely(any(1, 3), 0),
  max: rarely(any(3, 10), Number.POSITIVE_INFINITY),
  weight: rarely(any(0.5, 4), 1),
  startupMs: any(5000, 20_000, 60_000),
  taskTimeMs: any(1000, 20_000, 300_000, 3_600_000),
  interruptible: rarely(fc.constant(false), true),
  ready: rarely(fc.constant(null), undefined).chain((unknown) =>
    unknown === null ? fc.constant(null) : fc.oneof(fc.nat(5), fc.nat(200), fc.nat(50_000)),
  ),
  publishRate: rarely(any(0.01, 1), 0),
  starvedForMs: rarely(any(30_000, 600_000), 0),
  excluded: rarely(fc.constant("worker.yml is invalid"), undefined),
});

const STATES = ["busy", "busy", "busy", "idle", "running", "starting", "waiting", "draining"];

/** Small clusters in any state that an iteration could find them in. */
export const snapshots = fc
  .record({
    nodes: fc.array(nodeArbitrary, { minLength: 1, maxLength: 8 }),
    pools: fc.array(poolArbitrary, { minLength: 1, maxLength: 6 }),
    tries: fc.array(fc.tuple(fc.nat(99), fc.nat(99), any(...STATES)), { maxLength: 80, size: "max" }),
    goal: any("finish-together", "shortest-wait"),
    supervisor: rarely(fc.constant("direct"), "smart"),
    killBudgetMs: any(0, -1, 1e9),
  })
  .map(({ tries, goal, supervisor, killBudgetMs, ...drawn }) => {
    const nodes = drawn.nodes.map((node, index) => ({ ...node, id: `n${index}` }));
    const free = nodes.map(({ capacity, foreign }) => minus(capacity, foreign));
    const workers = [];
    for (const [poolDraw, nodeDraw, state] of tries) {
      const [pool, node] = [poolDraw % drawn.pools.length, nodeDraw % nodes.length];
      const { shape, starvedForMs } = drawn.pools[pool];
      if (state !== "waiting" && (starvedForMs > 0 || !fits(shape, free[node]))) continue;
      if (state !== "waiting") free[node] = minus(free[node], shape);
      workers.push({ id: `w${workers.length}`, pool: `p${pool}`, node: `n${node}`, state, shape });
    }
    const pools = drawn.pools.map((pool, index) => {
      const inFlight = workers.filter((worker) => worker.pool === `p${index}` && worker.state === "busy").length;
      return { ...DEFAULT_SIZING, ...pool, name: `p${index}`, inFlight, peak: (pool.ready ?? 0) + inFlight };
    });
    const policy = { goal, supervisor, scaleAfterMs: 60_000, forceKillAfterMs: 120_000 };
    return { nodes, pools, workers, policy, gate: "open", killBudgetMs };
  });
