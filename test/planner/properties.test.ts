import fc from "fast-check";
import { expect, test } from "vitest";
import { fits, minus, sum } from "../../src/model/resources.js";
import { hasLabels } from "../../src/model/snapshot.js";
import { plan } from "../../src/planner/planner.js";
import { snapshots } from "./generated.js";
import { carriedOut } from "./support.js";

const RUNS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 1500) };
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
