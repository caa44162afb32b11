import { expect, test } from "vitest";
import { nodes, planFor, pool } from "./support.js";

test.each([
  ["its pool's", { max: 1 }, {}],
  ["its team's", { team: "search" }, { "teams.search.max": "34%" }],
])("a worker that %s max keeps waiting for a drain leaves the free room to another", (_, fields, settings) => {
  const planWith = (held: string, other: string) =>
    planFor({
      settings,
      nodes: nodes(3, { cpu: 2 }),
      pools: [
        pool("held", { ready: 50, inFlight: 1, ...fields }),
        pool("other", { ready: 50, inFlight: 1, maxPerNode: 1 }),
      ],
      workers: [
        { id: "old", pool: "held", node: "n1", state: "draining" },
        { id: "held-next", pool: "held", node: held, state: "waiting" },
        { id: "other-next", pool: "other", node: other, state: "waiting" },
        { id: "other-busy", pool: "other", node: "n3", state: "busy" },
      ],
    });
  expect(planWith("n2", "n1").start).toMatchObject([
    { pool: "held", node: "n1" },
    { pool: "other", node: "n2" },
  ]);
  expect(planWith("n1", "n2")).toMatchObject({ start: [], stop: [] });
});
