import fc from "fast-check";
import { expect, test } from "vitest";
import { fits, minus, sum } from "../../src/model/resources.js";
import { hasLabels } from "../../src/model/snapshot.js";
import { plan } from "../../src/planner/planner.js";
import { snapshots } from "./generated.js";
import { furtherExchanges, unmetGuarantees } from "./naive-search.js";
import { carriedOut } from "./support.js";

const RUNS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 600) };
const holds = (property, among = snapshots) =>
  fc.assert(
    fc.property(among, (snapshot) => void property(snapshot, plan(snapshot))),
    RUNS,
  );

/** A full iteration, on drains whose deadlines leave no time to start replacements first. */
const fullIterations = snapshots.map((snapshot) => ({
  ...snapshot,
  gate: "open",
  nodes: snapshot.nodes.map((node) => ({ ...node, drainEndsInMs: 0 })),
}));

const isHeld = (pool) =>
  pool.paused || pool.excluded !== undefined || (pool.ready === null && pool.pinned === undefined);
const need = (pool) =>
  Math.min(pool.max, pool.pinned ?? Math.max(pool.min, Math.ceil((pool.ready + pool.inFlight) / pool.concurrency)));
const poolNamed = ({ pools }, name) => pools.find((pool) => pool.name === name);
const countOf = ({ workers }, pool) => workers.filter((worker) => worker.pool === pool.name).length;
const on = ({ workers }, node) => workers.filter((worker) => worker.node === node.id);
const mayUse = (pool, node) => node.eligible && !node.draining && hasLabels(node.labels, pool.nodeLabels);
const freeOn = (snapshot, node) =>
  minus(node.capacity, sum([node.foreign, ...on(snapshot, node).map(({ shape }) => shape)]));
const stoppedBy = ({ workers }, { stop }) => {
  const byId = new Map(workers.map((worker) => [worker.id, worker]));
  return stop.map((entry) => ({ ...byId.get(entry.worker), ...entry }));
};

/** A pool that is still owed a turn is entitled to take one, so none is. */
function settled(snapshot, result, state = "busy") {
  const after = carriedOut(snapshot, result, state);
  // A probe is due only until it has been asked for.
  return { ...after, pools: after.pools.map((pool) => ({ ...pool, starvedForMs: 0, probe: false })) };
}

/** A place under `maxPerNode` is free only once its worker has drained, so the next plan may find more. */
const waitsForPlaces = (snapshot, result) =>
  [...snapshot.workers.filter(({ state }) => state === "draining"), ...stoppedBy(snapshot, result)].some(
    ({ pool }) => poolNamed(snapshot, pool).maxPerNode !== undefined,
  );

test("a plan starts workers only where they may run, and within every limit of the node", () => {
  holds((snapshot, result) => {
    const after = carriedOut(snapshot, result);
    for (const key of new Set(result.start.map(({ pool, node }) => `${pool} ${node}`))) {
      const [name, id] = key.split(" ");
      const [pool, node] = [poolNamed(snapshot, name), snapshot.nodes.find((other) => other.id === id)];
      expect(mayUse(pool, node)).toBe(true);
      expect(Math.min(...Object.values(freeOn(after, node)))).toBeGreaterThan(-1e-6);
      expect(on(after, node).length).toBeLessThanOrEqual(node.maxWorkers ?? Number.POSITIVE_INFINITY);
      const draining = on(snapshot, node).filter(({ state }) => state === "draining");
      const own = countOf({ workers: [...on(after, node), ...draining] }, pool);
      expect(own).toBeLessThanOrEqual(pool.maxPerNode ?? Number.POSITIVE_INFINITY);
    }
  });
});

test("targets are the counts once the plan is carried out, and no pool grows beyond its max", () => {
  holds((snapshot, result) => {
    const after = carriedOut(snapshot, result);
    expect(result.outcomes.map(({ target }) => target)).toEqual(snapshot.pools.map((pool) => countOf(after, pool)));
    for (const name of new Set(result.start.map(({ pool }) => pool))) {
      const pool = poolNamed(snapshot, name);
      expect(countOf(after, pool)).toBeLessThanOrEqual(Math.max(pool.max, countOf(snapshot, pool)));
    }
    expect(result.partial).toBeUndefined();
  });
});

test("no pool has more workers than its tasks or its pin need, and a held one gains at most a probe", () => {
  holds((snapshot, { outcomes }) => {
    for (const [index, pool] of snapshot.pools.entries()) {
      const probe = Number(pool.excluded !== undefined && pool.probe && !pool.paused);
      expect(outcomes[index].target).toBeLessThanOrEqual(isHeld(pool) ? countOf(snapshot, pool) + probe : need(pool));
    }
  }, fullIterations);
});

test("a paused pool keeps every launched worker", () => {
  holds((snapshot, result) => {
    const stopped = stoppedBy(snapshot, result).filter(({ state }) => state !== "waiting");
    expect(stopped.filter(({ pool }) => poolNamed(snapshot, pool).paused)).toEqual([]);
  });
});

test("between full iterations, only a drain or a force kill stops a busy worker", () => {
  holds(
    (snapshot, result) => {
      const busy = stoppedBy(snapshot, result).filter(({ state }) => state === "busy" || state === "running");
      expect(busy.filter(({ forced, reason }) => !forced && !reason.endsWith("is draining"))).toEqual([]);
    },
    snapshots.map((snapshot) => ({ ...snapshot, gate: snapshot.gate === "closed" ? "closed" : "grow-only" })),
  );
});

test("a plan leaves no room empty that a backlog could use", () => {
  holds((snapshot, result) => {
    const after = carriedOut(snapshot, result);
    const stopped = stoppedBy(snapshot, result);
    const roomy = snapshot.nodes.filter((node) => on(after, node).length !== node.maxWorkers);
    for (const pool of snapshot.pools.filter((other) => !isHeld(other) && other.maxPerNode === undefined)) {
      const count = countOf(after, pool);
      const goneBeforeStartup = (pool.ready * pool.taskTimeMs) / pool.concurrency / count < pool.startupMs;
      if (count + countOf({ workers: stopped }, pool) >= need(pool) || goneBeforeStartup) continue;
      expect(roomy.filter((node) => mayUse(pool, node) && fits(pool.shape, freeOn(after, node)))).toEqual([]);
    }
  }, fullIterations);
});

test.each(["busy", "starting", "idle"])("a plan is settled once carried out and its new workers are %s", (state) => {
  holds((snapshot, result) => {
    if (!waitsForPlaces(snapshot, result)) expect(plan(settled(snapshot, result, state)).stop).toEqual([]);
  }, fullIterations);
});

test("a worker is stopped at most once, with a reason, and killed only where that is allowed", () => {
  holds((snapshot, result) => {
    const { start, stop, outcomes } = result;
    expect(new Set(stop.map(({ worker }) => worker)).size).toBe(stop.length);
    const reasons = [...start, ...stop, ...outcomes].map(({ reason }) => reason);
    expect(reasons.filter((reason) => /^$|NaN|undefined|Infinity/.test(reason))).toEqual([]);
    const isStarving = snapshot.pools.some(({ starvedForMs }) => starvedForMs >= 120_000);
    for (const { pool, forced, onTurn, unkillable } of stoppedBy(snapshot, result).filter(
      ({ how }) => how === "kill",
    )) {
      expect(poolNamed(snapshot, pool).interruptible && !onTurn && !unkillable).toBe(true);
      expect(forced ? isStarving : snapshot.policy.supervisor === "direct").toBe(true);
    }
  });
});

test("a search of every node finds no first worker or min that the plan missed", () => {
  holds((snapshot, result) => {
    if (!waitsForPlaces(snapshot, result)) expect(unmetGuarantees(settled(snapshot, result))).toEqual([]);
  }, fullIterations);
});

test.each([
  ["small", 1, 24],
  ["large", 25, 200],
])("on %s clusters, a search of every node moves under 1%% of the workers beyond the plan", (_, least, most) => {
  const sample = fc.sample(fullIterations, RUNS).filter(({ nodes }) => nodes.length >= least && nodes.length <= most);
  let [moved, workers] = [0, 0];
  for (const snapshot of sample) {
    const after = settled(snapshot, plan(snapshot));
    moved += furtherExchanges(after);
    workers += after.workers.length;
  }
  expect(workers).toBeGreaterThan(sample.length);
  expect(moved / workers).toBeLessThan(0.01);
});
