import { describe, expect, test } from "vitest";
import { nodes, planFor, pool, workers } from "./support.js";

describe.each([
  ["GPUs", { cpu: 32, memory: "128GB", gpu: 8 }, { cpu: 4, memory: "8GB", gpu: 1 }],
  ["memory", { cpu: 32, memory: "128GB" }, { cpu: 4, memory: "16GB" }],
  ["a label", { cpu: 32, memory: "128GB", labels: { disk: "ssd" } }, { cpu: 4, nodes: { disk: "ssd" } }],
])("two pools that need the %s of two nodes", (_, scarce, shape) => {
  test.each([22, 23, 200, 6000])("share them by their tasks beside %i full nodes", (count) => {
    const common = nodes(count, { cpu: 4, memory: "8GB" });
    const { targets } = planFor({
      nodes: [...common, { id: "s1", ...scarce }, { id: "s2", ...scarce }],
      pools: [
        pool("large", { ...shape, ready: 100_000, inFlight: 1 }),
        pool("small", { ...shape, ready: 1000, inFlight: 15 }),
        pool("filler", { cpu: 4, ready: 10 * count, inFlight: count }),
      ],
      workers: [
        ...workers(
          "filler",
          common.map(({ id }) => id),
          1,
        ),
        ...workers("small", ["s1"], 8),
        ...workers("small", ["s2"], 7),
        ...workers("large", ["s2"], 1),
      ],
    });
    expect(targets).toEqual({ large: 15, small: 1, filler: count });
  });
});

test("among thousands of full nodes, a large worker goes where the least has to stop", () => {
  const all = nodes(6000, { cpu: 4, memory: "16GB" });
  const others = all.map(({ id }) => id).filter((id) => id !== "n5900");
  const { start, stopped } = planFor({
    nodes: all,
    pools: [
      pool("small", { cpu: 1, inFlight: 4 * others.length + 1 }),
      pool("large", { cpu: 4, memory: "16GB", ready: 1 }),
    ],
    workers: [...workers("small", others, 4), ...workers("small", ["n5900"], 1)],
  });
  expect(start.map(({ node }) => node)).toEqual(["n5900"]);
  expect(stopped).toHaveLength(1);
});

describe("a stream of short tasks that reads empty beside a flood", () => {
  const planWith = (state: string | undefined, fields = {}) =>
    planFor({
      nodes: nodes(1),
      pools: [
        pool("stream", { taskTime: "50ms", publishRate: 3.5, peak: 157, ...fields }),
        pool("flood", { ready: 50_000, inFlight: 7 }),
      ],
      workers: [...workers("flood", ["n1"], state ? 7 : 8), ...(state ? workers("stream", ["n1"], 1, state) : [])],
    });

  test.each(["idle", "running", "starting", "waiting"])("keeps its %s worker", (state) => {
    expect(planWith(state).stop).toEqual([]);
  });

  test("gets a worker if it has none", () => {
    expect(planWith(undefined).targets).toEqual({ stream: 1, flood: 7 });
  });

  test("gives its worker up once it has ended", () => {
    expect(planWith("idle", { publishRate: 0 }).targets).toEqual({ stream: 0, flood: 8 });
  });
});

describe.each(["finish-together", "shortest-wait"])("the switching margin with %s", (goal) => {
  const stopsWith = (ready: number) =>
    planFor({
      nodes: nodes(50),
      pools: [pool("a", { ready: 500_000, inFlight: 200 }), pool("b", { ready, inFlight: 200 })],
      workers: nodes(50).flatMap(({ id }) => [...workers("a", [id], 4), ...workers("b", [id], 4)]),
      settings: { "scaling.goal": goal },
    }).stop;

  test("leaves pools alone that are 5% apart in completion time, and not those that are 10% apart", () => {
    expect(stopsWith(525_000)).toEqual([]);
    expect(stopsWith(550_000)).not.toEqual([]);
  });
});
