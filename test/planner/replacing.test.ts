import { describe, expect, test } from "vitest";
import { nodes, planFor, pool, workers } from "./support.js";

const flood = pool("flood", { ready: 5000, inFlight: 8 });
const full = workers("flood", ["n2"], 8);

describe.each([
  ["a drain", { draining: true }, {}],
  ["a roll", {}, { retire: "api is being rolled" }],
])("in %s on a full cluster", (_, nodeFields, workerFields) => {
  const cluster = (fields = {}) => [
    { id: "n1", cpu: 2, memory: "4GB", ...nodeFields, ...fields },
    ...nodes(2).slice(1),
  ];
  const old = { id: "old", pool: "api", node: "n1", state: "idle", ...workerFields };
  const planWith = (api: object, others: object[] = full, more = {}) =>
    planFor({ nodes: cluster(), pools: [pool("api", api), flood], workers: [old, ...others], ...more });

  test.each([
    ["a min", { min: 1 }],
    ["a pin", { pinned: 1 }],
    ["a spare worker", { spare: 1 }],
    ["a stream", { publishRate: 1, peak: 3, taskTime: "100ms" }],
  ])("the replacement of a pool with %s starts first", (_, api) => {
    const { start, stopped, targets } = planWith(api);
    expect(start.map(({ pool, node }) => [pool, node])).toEqual([["api", "n2"]]);
    expect(start[0].reason).toContain("1 worker must go once replaced");
    expect(stopped).toEqual([expect.stringMatching(/^flood/)]);
    expect(targets).toEqual({ api: 2, flood: 7 });
  });

  test.each([
    ["waiting", false],
    ["starting", false],
    ["idle", true],
  ])("with the replacement %s, whether the old worker goes is %s", (state, goes) => {
    const { stopped } = planWith({ min: 1 }, [...full.slice(1), { id: "new", pool: "api", node: "n2", state }]);
    expect(stopped).toEqual(goes ? ["old"] : []);
  });

  test("the old worker waits for a full iteration, in which room can be made", () => {
    expect(planWith({ min: 1 }, full, { gate: "grow-only" }).stopped).toEqual([]);
  });

  test("the old worker goes first where max leaves no place for two", () => {
    expect(planWith({ min: 1, max: 1 }).stopped).toContain("old");
    expect(planWith({ min: 1, max: 1, surge: 1 }).stopped).not.toContain("old");
  });

  test("the old worker goes first where its team's max leaves no place for two", () => {
    const planUnder = (max: string) =>
      planWith({ min: 1, team: "search" }, full, { settings: { "teams.search.max": max } });
    expect(planUnder("15%").stopped).toContain("old");
    expect(planUnder("30%").stopped).not.toContain("old");
  });

  test("no worker of a pool without figures is stopped while the old one stays", () => {
    const unknown = pool("flood", { ready: null, inFlight: null });
    const { stopped } = planFor({
      nodes: cluster(),
      pools: [pool("api", { min: 1, ready: 5 }), unknown],
      workers: [old, ...full],
    });
    expect(stopped).toContain("old");
  });

  test("the old worker goes first where no replacement finds room", () => {
    const fixed = full.map((worker) => ({ ...worker, fixed: true }));
    expect(planWith({ min: 1 }, fixed).stopped).toEqual(["old"]);
  });

  test("a backlog's worker goes at once", () => {
    expect(planWith({ ready: 50 }).stopped).toContain("old");
  });
});

test.each([
  ["10m", false],
  ["30s", true],
])("with a drain's deadline %s away, whether the old worker goes at once is %s", (drainEndsIn, goes) => {
  const { stopped } = planFor({
    nodes: [{ id: "n0", cpu: 2, memory: "4GB", draining: true, drainEndsIn }, ...nodes(1)],
    pools: [pool("api", { min: 1 })],
    workers: workers("api", ["n0"], 1),
  });
  expect(stopped.length > 0).toBe(goes);
});

test("only the workers that a min needs wait for their replacements", () => {
  const { stopped, start } = planFor({
    nodes: [{ id: "n0", cpu: 16, memory: "64GB", draining: true }, ...nodes(1)],
    pools: [pool("api", { min: 3, inFlight: 6 })],
    workers: [...workers("api", ["n0"], 5), ...workers("api", ["n1"], 1)],
  });
  expect(stopped).toHaveLength(3);
  expect(start.length).toBeGreaterThanOrEqual(2);
});
