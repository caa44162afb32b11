import { describe, expect, it } from "vitest";
import { SMALL, scenarioOf, simulate } from "./scenarios.js";

/** Pool `a` has the cap, and both pools have more tasks than the node's eight workers finish in 15 minutes. */
function capped(cap: object, view = "embedded") {
  return scenarioOf({
    pools: { a: { ...SMALL.pools.a, cap }, b: SMALL.pools.b },
    load: [
      { pool: "a", tasks: 500, duration: "2s" },
      { pool: "b", tasks: 400, duration: "20s" },
    ],
    view,
  });
}
const MINUTES = [4, 5, 6, 7, 8, 9, 10, 11, 12, 13].map((minute) => minute * 60);

describe.each(["embedded", "rabbitmq"])("in the %s view, a queue", (view) => {
  it.each([
    [{ tasks: 1 }, 1],
    [{ perSecond: 0.5 }, 2],
    [{ tasks: 1, hidden: true }, 2],
    [{ perSecond: 0.5, hidden: true }, 2],
  ])("with the cap %j has at most %d workers, and its neighbour the rest", async (cap, most) => {
    const { liveAt, figures } = await simulate(capped(cap, view));
    expect(Math.max(...MINUTES.map((t) => liveAt(t, "a")))).toBeLessThanOrEqual(most);
    expect(Math.min(...MINUTES.map((t) => liveAt(t, "b")))).toBeGreaterThanOrEqual(8 - most);
    // The cap alone takes 1000 s.
    expect(figures.pools.a.finishedAt).toBeGreaterThan(1000);
    expect(figures.pools.a.finishedAt).toBeLessThan(1060);
  });
});

it("keeps few workers for a declared rate of tasks that are too short to be seen running", async () => {
  const pools = { a: { ...SMALL.pools.a, cap: { perSecond: 0.7 } } };
  const { liveAt } = await simulate(scenarioOf({ pools, load: [{ pool: "a", tasks: 700, duration: "1ms" }] }));
  expect(Math.max(...MINUTES.map((t) => liveAt(t)))).toBeLessThanOrEqual(2);
});
