import { expect, test } from "vitest";
import { plan } from "../../src/planner/planner.js";
import { carriedOut, nodes, planFor, pool, workers } from "./support.js";

test.each([0, 2])("a worker that is moved stays, and the one that it replaces goes (%d unused GPUs a node)", (gpu) => {
  const move = planFor({
    settings: { "scaling.consolidate": true },
    nodes: nodes(2, { gpu }),
    pools: [pool("a", { min: 2, ready: 0 })],
    workers: workers("a", ["n1", "n2"], 1, "idle"),
  });
  expect(move.start).toMatchObject([{ node: "n1" }]);
  expect(plan(carriedOut(move.snapshot, move, "idle")).stop).toMatchObject([{ worker: "a-n2-idle-1" }]);
});
