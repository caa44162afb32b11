import fc from "fast-check";
import { expect, test } from "vitest";
import { fits, minus, sum } from "../../src/model/resources.js";
import { DEFAULT_SIZING, hasLabels } from "../../src/model/snapshot.js";
import { plan } from "../../src/planner/planner.js";
import { carriedOut } from "./support.js";

const RUNS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 1500) };
const any = fc.constantFrom;
const rarely = (rare, usual) => fc.oneof({ arbitrary: fc.constant(usual), weight: 7 }, { arbitrary: rare, weight: 1 });

const nodeArbitrary = fc.record({
  capacity: fc.record({ cpu: any(4, 8, 16, 32), memoryMb: any(8192, 32_768, 65_536), gpu: rarely(any(1, 2), 0) }),
  foreign: rarely(fc.constant({ cpu: 1.5, memoryMb: 3000, gpu: 0 }), { cpu: 0, memoryMb: 0, gpu: 0 }),
  labels: any({}, { disk: "ssd" }),
  eligible: rarely(fc.constant(false), true),
  draining: rarely(fc.constant(true), false),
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

const snapshots = fc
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

const holds = (property) =>
  fc.assert(
    fc.property(snapshots, (snapshot) => property(snapshot, plan(snapshot))),
    RUNS,
  );
const isHeld = (pool) => pool.ready === null || pool.excluded !== undefined;
const need = (pool) =>
  Math.min(pool.max, Math.max(pool.min, Math.ceil((pool.ready + pool.inFlight) / pool.concurrency)));
const countOf = (snapshot, pool) => snapshot.workers.filter((worker) => worker.pool === pool.name).length;
const mayUse = (pool, node) => node.eligible && !node.draining && hasLabels(node.labels, pool.nodeLabels);
const freeOn = ({ workers }, node) =>
  minus(
    node.capacity,
    sum([node.foreign, ...workers.filter((worker) => worker.node === node.id).map(({ shape }) => shape)]),
  );

test("a plan never overcommits a node, and starts workers only where they may run", () => {
  holds((snapshot, result) => {
    const after = carriedOut(snapshot, result);
    for (const node of snapshot.nodes) expect(Math.min(...Object.values(freeOn(after, node)))).toBeGreaterThan(-1e-6);
    for (const { pool, node } of result.start) {
      const where = snapshot.nodes.find(({ id }) => id === node);
      expect(
        mayUse(
          snapshot.pools.find(({ name }) => name === pool),
          where,
        ),
      ).toBe(true);
    }
  });
});

test("targets are the counts once the plan is carried out, and never exceed tasks or max", () => {
  holds((snapshot, result) => {
    const after = carriedOut(snapshot, result);
    for (const [index, pool] of snapshot.pools.entries()) {
      expect(result.outcomes[index].target).toBe(countOf(after, pool));
      expect(countOf(after, pool)).toBeLessThanOrEqual(isHeld(pool) ? countOf(snapshot, pool) : need(pool));
    }
  });
});

test("a plan leaves no room empty that a backlog could use", () => {
  holds((snapshot, result) => {
    const after = carriedOut(snapshot, result);
    for (const pool of snapshot.pools) {
      const count = countOf(after, pool);
      const goneBeforeStartup = (pool.ready * pool.taskTimeMs) / pool.concurrency / count < pool.startupMs;
      const stopped = result.stop.filter(({ worker }) =>
        snapshot.workers.some(({ id, pool: of }) => id === worker && of === pool.name),
      );
      if (isHeld(pool) || count + stopped.length >= need(pool) || goneBeforeStartup) continue;
      expect(snapshot.nodes.filter((node) => mayUse(pool, node) && fits(pool.shape, freeOn(after, node)))).toEqual([]);
    }
  });
});

test.each(["busy", "starting", "idle"])("a plan is settled once carried out and its new workers are %s", (state) => {
  holds((snapshot, result) => {
    const after = carriedOut(snapshot, result, state);
    // A pool that is still owed a turn is entitled to take one.
    const pools = after.pools.map((pool) => ({ ...pool, starvedForMs: 0 }));
    expect(plan({ ...after, pools }).stop).toEqual([]);
  });
});

test("a worker is stopped at most once, with a reason, and killed only where that is allowed", () => {
  holds((snapshot, { start, stop }) => {
    expect(new Set(stop.map(({ worker }) => worker)).size).toBe(stop.length);
    for (const { reason } of [...start, ...stop]) expect(reason).not.toMatch(/^$|NaN|undefined|Infinity/);
    for (const { worker: id, how, forced } of stop) {
      const worker = snapshot.workers.find((other) => other.id === id);
      if (how === "pill") continue;
      expect(snapshot.pools.find(({ name }) => name === worker.pool).interruptible).toBe(true);
      expect(
        forced
          ? snapshot.pools.some(({ starvedForMs }) => starvedForMs >= 120_000)
          : snapshot.policy.supervisor === "direct",
      ).toBe(true);
    }
  });
});
