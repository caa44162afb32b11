import { expect, test } from "vitest";
import { nodes, planFor, pool, workers } from "./support.js";

const ssd = { id: "ssd", cpu: 4, memory: "8GB", labels: { disk: "ssd" } };

test.each([
  ["labels", { nodes: { disk: "ssd" } }, "no node labelled disk=ssd has 2 cpu, 4 GB free"],
  ["constraints", { allowedNodes: ["ssd"] }, "no node that its constraints allow has 2 cpu, 4 GB free"],
])("a pool that its %s keep off empty nodes is told so", (_, fields, expected) => {
  const { outcome } = planFor({
    nodes: [ssd, ...nodes(98)],
    pools: [pool("sort", { ...fields, ready: 500, inFlight: 2 }), pool("other", { ready: 1 })],
    workers: workers("sort", ["ssd"], 2),
  });
  expect(outcome.sort.reason).toBe(`it has all the room that it can use: ${expected}`);
});

test("a worker that is too large for its labelled nodes is not said to be too large for all", () => {
  const { outcome } = planFor({
    nodes: [ssd, ...nodes(2)],
    pools: [pool("sort", { cpu: 8, nodes: { disk: "ssd" }, ready: 5 })],
  });
  expect(outcome.sort.reason).toContain("no node labelled disk=ssd is as large as its worker");
});

const afterAnotherJobCame = (waiting: object[]) =>
  planFor({
    nodes: nodes(1, { foreign: { cpu: 6, memory: "1GB" } }),
    pools: [pool("a", { cpu: 8, ready: 50, inFlight: 1 }), pool("b", { cpu: 8, ready: 50 })],
    workers: [...workers("a", ["n1"], 1), ...waiting],
  });

test("room that another job took is blamed on that job", () => {
  const { stop, outcome } = afterAnotherJobCame(workers("b", ["n1"], 1, "waiting"));
  const taken = "another job has taken the room on n1 that it was waiting for";
  expect(stop.map(({ reason }) => reason)).toEqual([taken]);
  expect(outcome.b.reason).toContain(taken);
});

test("and still is in later plans", () => {
  const { reason } = afterAnotherJobCame([]).outcome.b;
  expect(reason).toContain("other jobs and headroom hold 6 cpu, 1 GB on n1, where it would otherwise fit");
  expect(reason).not.toContain("other pools");
});

test("a pool that waits for draining room is told for how long", () => {
  const { outcome } = planFor({
    nodes: nodes(1),
    pools: [pool("slow", { cpu: 8, taskTime: "1h", inFlight: 2 }), pool("b", { cpu: 8, ready: 50 })],
    workers: [
      { id: "w1", pool: "slow", node: "n1", state: "draining", busyFor: "20m" },
      { id: "w2", pool: "slow", node: "n1", state: "draining", busyFor: "60m" },
    ],
  });
  expect(outcome.b.draining).toEqual({ workers: 2, meanWaitMs: 40 * 60_000 });
  expect(outcome.b.reason).toContain("in about 40m");
});

test("a time that a stream makes long is not put down to the tasks alone", () => {
  const { start } = planFor({
    nodes: nodes(1, { cpu: 4 }),
    pools: [pool("thumbs", { ready: 3, taskTime: "30s", publishRate: 0.1 })],
  });
  expect(start.at(-1).reason).toMatch(/^thumbs has 3 tasks and more coming, about 1h31m/);
});

test("a pin above the max is given as it was set, and the max as the limit", () => {
  const { outcome, start, stop } = planFor({
    nodes: nodes(1),
    pools: [pool("a", { pinned: 5, max: 2 }), pool("b", { pinned: 5, max: 2 })],
    workers: workers("b", ["n1"], 3),
  });
  expect(outcome.a).toMatchObject({ limit: "max", reason: "pinned at 5 workers by an operator, but its max is 2" });
  expect([start[0].reason, stop[0].reason]).toEqual(["a is pinned at 5 workers", "b is above its max of 2"]);
});

test("a pool at its max is said to need the workers that its wait target is said to need", () => {
  const figures = { ready: 4, inFlight: 3, publishRate: 1, maxWait: "10s", max: 3 };
  const { a } = planFor({ nodes: nodes(1), pools: [pool("a", figures)], workers: workers("a", ["n1"], 3) }).outcome;
  expect(a.need).toBeGreaterThan(7);
  expect(a.remedy).toBe(`Raise its max to ${a.need}.`);
});
