import { describe, expect, test } from "vitest";
import { nodes, planFor, pool, workers } from "./support.js";

const full = { nodes: nodes(2), workers: workers("a", ["n1", "n2"], 8) };
const huge = pool("a", { ready: 1_000_000, inFlight: 16 });

describe("rule 4: every pool progresses", () => {
  test("one task gets a worker beside a million", () => {
    const { targets, stop } = planFor({ ...full, pools: [huge, pool("b", { ready: 1 })] });
    expect(targets).toEqual({ a: 15, b: 1 });
    expect(stop).toMatchObject([{ how: "pill", reason: "makes room for the first worker of b" }]);
  });

  test.each([
    ["is held", { ready: null, inFlight: null }],
    ["is excluded", { ready: 99, excluded: "worker.yml is invalid" }],
    ["is at its min", { ready: 99, min: 16 }],
  ])("a pool that %s gives way to a first worker, and to no second", (_, fields) => {
    const { targets } = planFor({ ...full, pools: [pool("a", fields), pool("b", { ready: 9999 })] });
    expect(targets).toEqual({ a: 15, b: 1 });
  });

  test("a paused pool gives way to nobody", () => {
    const { stop } = planFor({
      ...full,
      pools: [{ ...huge, paused: true }, pool("b", { ready: 9, starvedFor: "1h" })],
    });
    expect(stop).toEqual([]);
  });

  test("another pool's only worker moves to another node if that lets both run", () => {
    const { start, stopped } = planFor({
      nodes: [...nodes(1), { id: "small", cpu: 2, memory: "4GB" }],
      pools: [pool("a", { inFlight: 1 }), pool("big", { cpu: 16, ready: 1 })],
      workers: workers("a", ["n1"], 1),
    });
    expect(stopped).toEqual(["a-n1-busy-1"]);
    expect(start).toMatchObject([
      { pool: "big", node: "n1" },
      { pool: "a", node: "small" },
    ]);
  });

  describe("where first workers do not all fit", () => {
    const turns = (b: string, c: string, holder = {}, settings = {}) =>
      planFor({
        nodes: nodes(1, { cpu: 2 }),
        pools: [
          pool("a", { ready: 9, inFlight: 1, interruptible: false }),
          pool("b", { ready: 9, starvedFor: b }),
          pool("c", { ready: 9, starvedFor: c }),
        ],
        workers: workers("a", ["n1"], 1, "busy", holder),
        settings,
      });

    test("a last worker stays until another pool has starved for force-kill-after", () => {
      const { stop, outcome } = turns("100s", "10s");
      expect(stop).toEqual([]);
      expect(outcome.b.reason).toMatch(/may take a turn after 2m/);
    });

    test("the longest starved goes first", () => {
      const { targets, start } = turns("3m", "5m");
      expect(targets).toEqual({ a: 0, b: 0, c: 1 });
      expect(start).toMatchObject([{ pool: "c", onTurn: true }]);
    });

    test("a worker that came by a turn is not stopped before it has a task", () => {
      expect(turns("3m", "5m", { onTurn: true, state: "starting" }).stop).toEqual([]);
    });

    test("turns go on by pills when force kills are off", () => {
      expect(turns("1h", "0", {}, { "scaling.force-kill-after": "never" }).stop).toMatchObject([{ how: "pill" }]);
    });
  });

  test("a pool that fits no node says so and stops nobody", () => {
    const { stop, outcome } = planFor({
      ...full,
      pools: [huge, pool("b", { memory: "1TB", ready: 1, starvedFor: "1h" })],
    });
    expect(stop).toEqual([]);
    expect(outcome.b).toMatchObject({ limit: "no-node-fits", reason: expect.stringContaining("no node is as large") });
  });
});

describe("rule 6: mind fragmentation", () => {
  test.each([3, 200])("among %i nodes, a 16 GB worker displaces one 4 GB worker where 12 GB are free", (count) => {
    const all = nodes(count, { cpu: 64, memory: "32GB" });
    const roomy = all[count - 2].id;
    const existing = all.flatMap(({ id }) => workers("small", [id], id === roomy ? 5 : 8));
    const { start, stopped } = planFor({
      nodes: all,
      pools: [pool("small", { inFlight: existing.length }), pool("big", { memory: "16GB", ready: 1 })],
      workers: existing,
    });
    expect(start.filter(({ pool }) => pool === "big")).toMatchObject([{ node: roomy }]);
    expect(stopped).toEqual([expect.stringContaining(`small-${roomy}-`)]);
  });

  test.each([
    [["busy", "starting", "idle", "waiting"], "waiting"],
    [["busy", "starting", "idle", "busy"], "idle"],
    [["busy", "starting", "running", "busy"], "starting"],
  ])("of workers that are %j, the %s one gives way", (states, first) => {
    const { stopped } = planFor({
      nodes: nodes(4, { cpu: 2 }),
      pools: [pool("a", { ready: 999, inFlight: 2 }), pool("b", { ready: 1 })],
      workers: states.flatMap((state, index) => workers("a", [`n${index + 1}`], 1, state)),
    });
    expect(stopped).toEqual([expect.stringContaining(`-${first}-`)]);
  });
});

describe("force kills", () => {
  const starving = (fields = {}, extra = {}, holder = {}) =>
    planFor({
      nodes: nodes(2, { cpu: 4 }),
      pools: [
        pool("a", { ready: 99, inFlight: 4, taskTime: "1h", ...holder }),
        pool("b", { cpu: 4, ready: 5, max: 1, ...fields }),
      ],
      workers: [
        ...workers("a", ["n1"], 2, "draining", { busyFor: "50m" }),
        ...workers("a", ["n2"], 2, "busy", { busyFor: "1m" }),
      ],
      ...extra,
    });

  test("wait for force-kill-after", () => {
    expect(starving({ starvedFor: "119s" })).toMatchObject({ stop: [], start: [{ pool: "b", node: "n1" }] });
  });

  test("clear one node, the one that loses the least work, and spare a pool's last worker if they can", () => {
    const extra = { nodes: nodes(3, { cpu: 4 }) };
    const { killed, start } = planFor({
      ...extra,
      pools: [pool("a", { ready: 99, inFlight: 6, taskTime: "1h" }), pool("b", { cpu: 4, ready: 1, starvedFor: "2m" })],
      workers: ["50m", "1m", "20m"].flatMap((busyFor, index) =>
        workers("a", [`n${index + 1}`], 2, "busy", { busyFor }),
      ),
    });
    expect(killed.toSorted()).toEqual(["a-n2-busy-1", "a-n2-busy-2"]);
    expect(start).toMatchObject([{ pool: "b", node: "n2" }]);
  });

  test("are withheld while the budget is overdrawn, and the reason says so", () => {
    const { killed, outcome } = starving({ starvedFor: "1h" }, { killBudget: "-1s" });
    expect(killed).toEqual([]);
    expect(outcome.b).toMatchObject({ limit: "kill-budget", reason: expect.stringContaining("withheld") });
  });

  test.each([
    ["smart", "pill", true],
    ["direct", "kill", false],
  ])("under %s, the reason of a %s says that one is withheld: %s", (supervisor, how, saysSo) => {
    const extra = { workers: workers("a", ["n1", "n2"], 2), killBudget: "-1s" };
    const [stop] = starving({ starvedFor: "1h" }, { ...extra, settings: { "scaling.supervisor": supervisor } }).stop;
    expect([stop.how, stop.reason.includes("withheld")]).toEqual([how, saysSo]);
  });

  test("are not gated", () => {
    expect(starving({ starvedFor: "2m" }, { gate: "closed" }).killed).toHaveLength(2);
  });

  test("never hit a pool that is not interruptible", () => {
    expect(starving({ starvedFor: "1h" }, {}, { interruptible: false }).killed).toEqual([]);
  });

  test("are needless where there is free room", () => {
    expect(starving({ starvedFor: "1h" }, { nodes: nodes(3, { cpu: 4 }) }).killed).toEqual([]);
  });
});

describe("stops", () => {
  const shrink = (fields = {}) =>
    planFor({
      nodes: nodes(1),
      pools: [pool("a", { inFlight: 2, max: 1, ...fields })],
      workers: workers("a", ["n1"], 2),
      settings: { "scaling.supervisor": "direct" },
    }).stop;

  test("are kills under direct, unless the pool is not interruptible", () => {
    expect(shrink()).toMatchObject([{ how: "kill", reason: "a is above its max of 1" }]);
    expect(shrink({ interruptible: false })).toMatchObject([{ how: "pill" }]);
  });

  test("workers on a draining node get pills and are replaced elsewhere", () => {
    const [n1, n2] = nodes(2);
    const { stop, start } = planFor({
      nodes: [{ ...n1, draining: true }, n2],
      pools: [pool("a", { ready: 50, inFlight: 2 })],
      workers: workers("a", ["n1"], 2),
      settings: { "scaling.supervisor": "direct" },
    });
    expect(stop).toMatchObject(Array(2).fill({ how: "pill", reason: "node n1 is draining" }));
    expect(start).toMatchObject(Array(8).fill({ node: "n2" }));
  });
});

describe("unknown figures", () => {
  const blind = (fields: object, count: number) =>
    planFor({
      nodes: nodes(2),
      pools: [pool("a", { ready: null, inFlight: null, ...fields })],
      workers: workers("a", ["n1"], count, "idle"),
    });

  test("hold a pool as it is", () => {
    expect(blind({ fallback: 2 }, 8)).toMatchObject({ start: [], stop: [], outcomes: [{ limit: "unknown-figures" }] });
  });

  test("let its fallback raise the count", () => {
    expect(blind({ fallback: 1 }, 0).start).toMatchObject([{ reason: expect.stringContaining("fallback") }]);
  });
});

test.each([
  ["10s", undefined],
  ["10m", true],
])("a pool that finds free room after starving for %s is on its turn: %s", (starvedFor, onTurn) => {
  const { start } = planFor({ nodes: nodes(1, { cpu: 2 }), pools: [pool("a", { ready: 5, starvedFor })] });
  expect(start.map((one) => one.onTurn)).toEqual([onTurn]);
});
