import { expect, test } from "vitest";
import { databaseFigures } from "../../bench/quality-figures.js";
import { makespanBound } from "../../simulator/bound/bound.js";
import { loadScenario } from "../../simulator/scenario/draw.js";
import { simulate } from "../simulator/scenarios.js";

// Simulated runs are deterministic, so each limit is only a little above what the planner reaches.

const figuresOf = async (name: string, draw = {}, strategy = "poolwright") =>
  (await simulate(loadScenario(name, draw), strategy)).figures;

test.each([
  ["lone-pool", 1.02],
  ["finish-together", 1.02],
  ["newcomer", 1.02],
  ["mixed-shapes", 1.03],
  ["fragmentation", 1.035],
  ["force-kill", 1.08],
  ["many-shapes", 1.09],
])("%s ends within %f of its bound, with no long stall and little lost work", async (name, limit) => {
  const { makespan: bound } = await makespanBound(loadScenario(name));
  const embedded = await figuresOf(name);
  expect(embedded.makespan / bound).toBeLessThan(limit);
  expect(embedded.longestStall).toBeLessThanOrEqual(180);
  expect(embedded.lostWork).toBeLessThanOrEqual(0.005);

  const lagged = await figuresOf(name, { view: "rabbitmq" });
  expect(lagged.makespan / embedded.makespan).toBeLessThan(1.02);
  expect(lagged.longestStall).toBeLessThanOrEqual(180);
});

test.each([
  ["scarce-nodes", 1, 1.06],
  ["scarce-nodes", 2, 1.07],
  ["labelled-fleet", 1, 1.06],
  ["large-fleet", 1, 1.1],
])("the mixed fleet %s, drawn with seed %i, ends within %f of its bound", async (name, seed, limit) => {
  const { makespan: bound } = await makespanBound(loadScenario(name, { seed }));
  const { makespan, longestStall, lostWork } = await figuresOf(name, { seed });
  expect(makespan / bound).toBeLessThan(limit);
  expect(longestStall).toBeLessThanOrEqual(180);
  expect(lostWork).toBeLessThanOrEqual(0.005);
});

test("pools of different speeds finish together", async () => {
  const ends = Object.values((await figuresOf("finish-together")).pools).map(({ finishedAt }) => finishedAt);
  expect(Math.max(...ends) / Math.min(...ends)).toBeLessThan(1.05);
});

test.each(["embedded", "rabbitmq"])("steady streams do not trade workers, in the %s view", async (view) => {
  const { starts, meanWait } = await figuresOf("steady-streams", { view });
  expect(starts).toBeLessThanOrEqual(30);
  expect(meanWait).toBeLessThanOrEqual(20);
});

test("shortest-wait waits less than finish-together and than a fair-share scheduler", async () => {
  const { meanWait } = await figuresOf("many-shapes", { settings: { "scaling.goal": "shortest-wait" } });
  expect(meanWait).toBeLessThan(0.75 * (await figuresOf("many-shapes")).meanWait);
  expect(meanWait).toBeLessThan((await figuresOf("many-shapes", {}, "drf")).meanWait);
});

test.each([1, 2, 3])("a pool that a database caps leaves the rest to the other (seed %i)", async (seed) => {
  const [workers, placesLeftEmpty] = await databaseFigures(seed);
  expect(workers.value).toBeGreaterThanOrEqual(19);
  expect(workers.value).toBeLessThanOrEqual(26);
  expect(placesLeftEmpty.value).toBe(0);
});
