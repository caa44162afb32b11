import { describe, expect, test } from "vitest";
import { plan } from "../../src/planner/planner.js";
import { carriedOut, nodes, planFor, pool, workers } from "./support.js";

describe("rule 1: use the cluster", () => {
  test("a lone pool takes all that it can use in one plan", () => {
    const { targets, start } = planFor({ nodes: nodes(10), pools: [pool("ct", { ready: 5000 })] });
    expect(targets).toEqual({ ct: 80 });
    expect(start).toHaveLength(80);
  });

  test("other jobs' room and ineligible nodes are left alone", () => {
    const [n1, n2, n3] = nodes(3);
    const { start, stop } = planFor({
      nodes: [n1, { ...n2, foreign: { cpu: 2, memory: "8GB" } }, { ...n3, eligible: false }],
      pools: [pool("ct", { ready: 500, inFlight: 1 })],
      workers: workers("ct", ["n3"], 1),
    });
    expect(start.filter(({ node }) => node === "n1")).toHaveLength(8);
    expect(start.filter(({ node }) => node === "n2")).toHaveLength(7);
    expect(start).toHaveLength(15);
    expect(stop).toEqual([]);
  });

  test("a CPU-heavy and a memory-heavy pool share every node", () => {
    const { targets } = planFor({
      nodes: nodes(10),
      pools: [pool("ct", { cpu: 4, memory: "4GB", ready: 3000 }), pool("ml", { cpu: 1, memory: "12GB", ready: 4000 })],
    });
    expect(targets).toEqual({ ct: 30, ml: 40 });
  });

  test("gpus and labels decide where a worker may go", () => {
    const [n1, n2, n3] = nodes(3);
    const { start, targets } = planFor({
      nodes: [n1, { ...n2, gpu: 2 }, { ...n3, labels: { disk: "ssd" } }],
      pools: [pool("train", { gpu: 1, ready: 99 }), pool("index", { nodes: { disk: "ssd" }, ready: 99 })],
    });
    expect(targets).toEqual({ train: 2, index: 8 });
    expect(new Set(start.map(({ pool, node }) => `${pool} ${node}`))).toEqual(new Set(["train n2", "index n3"]));
  });

  test("fractions of a core add up exactly", () => {
    const { targets } = planFor({ nodes: nodes(1, { cpu: 1 }), pools: [pool("a", { cpu: 0.1, ready: 99 })] });
    expect(targets).toEqual({ a: 10 });
  });

  test("room that is draining counts as coming free", () => {
    const { start, stop, outcome } = planFor({
      nodes: nodes(1),
      pools: [pool("a", { inFlight: 8 }), pool("b", { ready: 500 })],
      workers: workers("a", ["n1"], 8, "draining"),
    });
    expect(start.map(({ pool }) => pool)).toEqual(Array(8).fill("b"));
    expect(stop).toEqual([]);
    expect(outcome.b.limit).toBe("draining-room");
  });

  test("a worker that waits for draining room moves to room that is free now", () => {
    const { start, stopped } = planFor({
      nodes: nodes(2),
      pools: [pool("a", { cpu: 16, inFlight: 1 }), pool("b", { cpu: 16, ready: 1 })],
      workers: [...workers("a", ["n1"], 1, "draining"), ...workers("b", ["n1"], 1, "waiting")],
    });
    expect(start).toMatchObject([{ pool: "b", node: "n2" }]);
    expect(stopped).toEqual(["b-n1-waiting-1"]);
  });

  test("no worker is added that would be up only after the backlog is gone", () => {
    const { start, outcome } = planFor({
      nodes: nodes(4),
      pools: [pool("a", { taskTime: "1s", startup: "60s", ready: 20, inFlight: 8 })],
      workers: workers("a", ["n1"], 8),
    });
    expect(start).toEqual([]);
    expect(outcome.a.limit).toBe("hysteresis");
  });
});

describe("rule 2: finish together", () => {
  const shares = (a: object, b: object, settings = {}) =>
    planFor({ nodes: nodes(10), pools: [pool("a", a), pool("b", b)], settings }).targets;

  test("by task count when task times are equal", () => {
    expect(shares({ ready: 30_000 }, { ready: 10_000 })).toEqual({ a: 60, b: 20 });
  });

  test("a slower pool gets more", () => {
    expect(shares({ ready: 10_000, taskTime: "60s" }, { ready: 10_000 })).toEqual({ a: 60, b: 20 });
  });

  test("a pool gets the workers that its stream needs on top of its share", () => {
    expect(shares({ ready: 1000, publishRate: 1 }, { ready: 1000 })).toEqual({ a: 50, b: 30 });
  });

  test("weight 3 aims to finish in a third of the time", () => {
    expect(shares({ ready: 100_000, weight: 3 }, { ready: 100_000 })).toEqual({ a: 60, b: 20 });
  });

  test("concurrency counts as speed", () => {
    expect(shares({ ready: 10_000, concurrency: 3 }, { ready: 10_000 })).toEqual({ a: 20, b: 60 });
  });

  test("what a pool's max leaves goes to the other", () => {
    expect(shares({ ready: 30_000, max: 10 }, { ready: 10_000 })).toEqual({ a: 10, b: 70 });
  });

  test("a due time raises a pool's share as far as it needs", () => {
    const { a } = shares({ ready: 6000, dueIn: "1h" }, { ready: 1_000_000 });
    expect((6000 * 20) / a).toBeLessThan(3600);
    expect(a).toBeLessThan(42);
  });

  test.each([
    ["1m", "a needs 3 workers to finish within 1m"],
    ["1ms", "a can no longer finish on time, and needs 6 workers to end soonest"],
  ])("a due time of %s is named in the reason", (dueIn, reason) => {
    const { start } = planFor({ nodes: nodes(1), pools: [pool("a", { ready: 6, startup: "1s", dueIn })] });
    expect(start.map((each) => each.reason)).toContain(reason);
  });

  test("shortest-wait serves short tasks first, where finish-together serves long ones", () => {
    const pools = [
      { ready: 1000, taskTime: "5s" },
      { ready: 1000, taskTime: "10m" },
    ] as const;
    expect(shares(...pools).a).toBeLessThan(5);
    expect(shares(...pools, { "scaling.goal": "shortest-wait" }).a).toBeGreaterThan(70);
  });

  test("a latecomer takes its share from a pool that holds the cluster, by pills", () => {
    const { targets, stop } = planFor({
      nodes: nodes(2),
      pools: [pool("a", { ready: 5000, inFlight: 16 }), pool("b", { ready: 5000 })],
      workers: workers("a", ["n1", "n2"], 8),
    });
    expect(targets).toEqual({ a: 8, b: 8 });
    expect(stop.map(({ how }) => how)).toEqual(Array(8).fill("pill"));
    expect(stop.at(-1).reason).toMatch(/makes room for .*b/);
  });

  test("20 pools that are each allowed 1,000 workers share the cluster", () => {
    const pools = Array.from({ length: 20 }, (_, index) => pool(`p${index}`, { ready: 5000, max: 1000 }));
    expect(Object.values(planFor({ nodes: nodes(10), pools }).targets)).toEqual(Array(20).fill(4));
  });
});

describe("rule 3: follow the tasks", () => {
  const lone = (fields: object, existing = []) =>
    planFor({ nodes: nodes(10), pools: [pool("a", fields)], workers: existing });

  test.each([
    ["3 tasks", { ready: 3 }, 3],
    ["10 tasks, 4 to a worker", { ready: 10, concurrency: 4 }, 3],
    ["no tasks", {}, 0],
    ["no tasks and a min", { min: 2 }, 2],
    ["200 tasks of 5 s, min 3, max 15", { ready: 200, taskTime: "5s", min: 3, max: 15 }, 15],
    ["max 0", { ready: 9, max: 0 }, 0],
  ])("%s", (_, fields, target) => {
    expect(lone(fields).targets).toEqual({ a: target });
  });

  test("idle workers go, and no busy one", () => {
    const { stopped } = lone({ inFlight: 2, taskTime: "30m" }, [
      ...workers("a", ["n1"], 2),
      ...workers("a", ["n2"], 2, "idle"),
    ]);
    expect(stopped.toSorted()).toEqual(["a-n2-idle-1", "a-n2-idle-2"]);
  });

  test("workers stay for as long as the peak in the window needs them", () => {
    expect(lone({ peak: 3 }, workers("a", ["n1"], 5, "idle")).targets).toEqual({ a: 3 });
  });

  test("min 1, two workers and no tasks gives one worker", () => {
    expect(lone({ min: 1 }, workers("a", ["n1"], 2, "idle")).targets).toEqual({ a: 1 });
  });

  test("a task that a draining worker holds needs no new worker", () => {
    expect(lone({ inFlight: 2, ready: 1 }, workers("a", ["n1"], 2, "draining")).start).toHaveLength(1);
  });

  test("a full cluster is asked for nothing more", () => {
    const { start, stop, outcome } = planFor({
      nodes: nodes(1),
      pools: [pool("a", { ready: 100, inFlight: 8 })],
      workers: workers("a", ["n1"], 8),
    });
    expect([start, stop]).toEqual([[], []]);
    expect(outcome.a).toMatchObject({
      limit: "share",
      target: 8,
      need: 108,
      reason: expect.stringContaining("all the room"),
    });
  });

  test("a saturated pool is held, and the rest goes to the other", () => {
    const { targets, outcome } = planFor({
      nodes: nodes(5),
      pools: [pool("db", { ready: 90_000, saturatedAt: 22 }), pool("b", { ready: 900 })],
    });
    expect(targets).toEqual({ db: 22, b: 18 });
    expect(outcome.db.limit).toBe("saturation");
  });
});

describe("rule 5: do not flap", () => {
  const twins = (a: object, b: object) =>
    planFor({
      nodes: nodes(2),
      pools: [pool("a", { inFlight: 8, ...a }), pool("b", { inFlight: 8, ...b })],
      workers: [...workers("a", ["n1"], 8), ...workers("b", ["n2"], 8)],
    });

  test("nobody is stopped for a backlog that the pool's own workers soon clear", () => {
    const { stop, outcome } = twins({ ready: 20, publishRate: 0.37 }, { ready: 0, publishRate: 0.37 });
    expect(stop).toEqual([]);
    expect(outcome.a.limit).toBe("hysteresis");
  });

  test("nobody is stopped for a small difference", () => {
    expect(twins({ ready: 1150 }, { ready: 1000 }).stop).toEqual([]);
  });

  test("a large difference moves workers once", () => {
    const first = twins({ ready: 3000 }, { ready: 1000 });
    expect(first.targets).toEqual({ a: 12, b: 4 });
    expect(plan(carriedOut(first.snapshot, first))).toMatchObject({ start: [], stop: [] });
  });

  test("a waiting worker that the plan would ask for again is kept, and one that cannot fit is dropped", () => {
    const { start, stopped } = planFor({
      nodes: nodes(1),
      pools: [pool("a", { ready: 100, inFlight: 7 })],
      workers: [...workers("a", ["n1"], 7), ...workers("a", ["n1"], 2, "waiting")],
    });
    expect(start).toEqual([]);
    expect(stopped).toEqual(["a-n1-waiting-2"]);
  });
});

describe("between full iterations", () => {
  const form = {
    nodes: nodes(1, { cpu: 10 }),
    pools: [pool("a", { inFlight: 2, peak: 4, taskTime: "1h" }), pool("b", { ready: 500, inFlight: 1 })],
    workers: [...workers("a", ["n1"], 2), ...workers("a", ["n1"], 2, "idle"), ...workers("b", ["n1"], 1)],
  };

  test("a pool gets the room of idle spare workers, and nothing busy is switched", () => {
    const { targets, stopped } = planFor({ ...form, gate: "grow-only" });
    expect(targets).toEqual({ a: 2, b: 3 });
    expect(stopped.toSorted()).toEqual(["a-n1-idle-1", "a-n1-idle-2"]);
  });

  test("a closed gate changes nothing", () => {
    expect(planFor({ ...form, gate: "closed" })).toMatchObject({ start: [], stop: [] });
  });
});

test("a stream keeps the worker that it needs on average, through a quiet moment", () => {
  const { stop } = planFor({
    nodes: nodes(1, { cpu: 6 }),
    pools: [pool("a", { inFlight: 1, peak: 5, publishRate: 0.09 }), pool("b", { ready: 500, inFlight: 1 })],
    workers: [...workers("a", ["n1"], 1), ...workers("a", ["n1"], 1, "idle"), ...workers("b", ["n1"], 1)],
    gate: "grow-only",
  });
  expect(stop).toEqual([]);
});

test.each([
  [false, ["big"]],
  [true, Array(7).fill("small")],
])("room beside a task far older than usual, where tasks are uneven (%s), goes to %j", (uneven, started) => {
  const { start } = planFor({
    nodes: [...nodes(2), { id: "tiny", cpu: 2, memory: "4GB" }],
    pools: [
      pool("big", { cpu: 16, ready: 99, inFlight: 1, taskTime: "1h" }),
      pool("small", { ready: 7, inFlight: 2, taskTime: "10m", uneven }),
    ],
    workers: [
      ...workers("big", ["n1"], 1),
      ...workers("small", ["n2"], 1, "draining", { busyFor: "5h" }),
      ...workers("small", ["tiny"], 1),
    ],
  });
  expect(start.map(({ pool }) => pool)).toEqual(started);
});

test("a probe that waits for its room is the only probe, and stops nobody else", () => {
  const { start, stop } = planFor({
    nodes: nodes(1),
    pools: [pool("a", { ready: 500, inFlight: 8 }), pool("broken", { ready: 1, excluded: "error mode", probe: true })],
    workers: [
      ...workers("a", ["n1"], 7),
      ...workers("a", ["n1"], 1, "draining", { id: "leaving" }),
      ...workers("broken", ["n1"], 1, "waiting"),
    ],
  });
  expect({ start, stop }).toEqual({ start: [], stop: [] });
});
