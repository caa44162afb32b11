import { expect, test } from "vitest";
import { nodes, planFor, pool, workers } from "../planner/support.js";
import { scenarioOf, simulate } from "./scenarios.js";

const ON = { "scaling.consolidate": "true" };
const apart = (fields = {}, state = "idle", settings: object = ON) =>
  planFor({
    nodes: nodes(3),
    pools: [pool("a", { min: 3, ...fields })],
    workers: workers("a", ["n1", "n2", "n3"], 1, state),
    settings,
  });

test("new workers start on one node, and nobody is stopped yet", () => {
  const { start, stop } = apart();
  expect(start.map(({ node }) => node)).toEqual(["n1", "n1"]);
  expect(start[0].reason).toMatch(/so that node n\d falls empty/);
  expect(stop).toEqual([]);
});

test.each([
  ["it is switched off", () => apart({}, "idle", {})],
  ["the workers are busy", () => apart({ inFlight: 3 }, "busy")],
  ["the pool is at its max", () => apart({ max: 3 })],
  ["the workers must stay apart", () => apart({ maxPerNode: 1 })],
])("nothing moves when %s", (_, planned) => {
  expect(planned()).toMatchObject({ start: [], stop: [] });
});

test("min workers end up on one node, each replaced before it goes, and then stay there", async () => {
  const { events } = await simulate(
    scenarioOf({
      nodes: [{ name: "n", count: 3, cpu: 16, memory: "64GB" }],
      pools: { a: { cpu: 2, memory: "4GB", startup: "150s", min: 3 } },
      // For five minutes, each node has room for only one.
      events: [{ at: "0s", otherJob: { name: "web", cpu: 14, memory: "8GB", count: 3, runsFor: "5m" } }],
      load: [{ pool: "a", at: "3h", tasks: 1, duration: "1s" }],
      settings: ON,
    }),
  );
  const placed = events.filter(({ type }) => type === "worker-placed");
  const pilled = events.filter(({ type }) => type === "worker-pilled");
  expect(placed.map(({ node }) => node).sort()).toEqual(["n-1", "n-1", "n-1", "n-2", "n-3"]);
  expect(pilled.map(({ worker }) => placed.find((one) => one.worker === worker).node).sort()).toEqual(["n-2", "n-3"]);
  expect(pilled[0].t).toBeGreaterThanOrEqual(placed.at(-1).t + 150);
});
