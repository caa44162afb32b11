import { expect, test } from "vitest";
import { fullCluster } from "../../bench/planner/full-cluster.js";
import { fits, minus } from "../../src/model/resources.js";
import { plan } from "../../src/planner/planner.js";
import { carriedOut } from "./support.js";

test("a plan for 1,000 full nodes and 100 pools is whole and settled", () => {
  const snapshot = fullCluster({ nodes: 1000, pools: 100 });
  const result = plan(snapshot);
  expect(result.partial).toBeUndefined();
  expect(plan(carriedOut(snapshot, result)).stop).toEqual([]);
});

test("a plan that runs out of steps is safe, says so, serves first workers, and the next goes on", () => {
  const snapshot = fullCluster({ nodes: 2000, pools: 2000, distinctShapes: true });
  const first = plan(snapshot);
  expect(first.partial).toBe(true);
  expect(first.outcomes.filter(({ target, limit }) => target === 0 || limit === "share")).toEqual([]);

  const after = carriedOut(snapshot, first);
  const free = new Map(after.nodes.map(({ id, capacity }) => [id, capacity]));
  const overcommitted = after.workers.filter(({ node, shape }) => {
    const room = free.get(node);
    free.set(node, minus(room, shape));
    return !fits(shape, room);
  });
  expect(overcommitted).toEqual([]);

  const newcomers = ({ outcomes }) => outcomes.slice(1000).reduce((total, { target }) => total + target, 0);
  expect(newcomers(plan(after))).toBeGreaterThan(newcomers(first));
});
