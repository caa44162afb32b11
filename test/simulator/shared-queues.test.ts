import { describe, expect, it } from "vitest";
import { makespanBound } from "../../simulator/bound/bound.js";
import { STRATEGIES } from "../../simulator/strategies/catalog.js";
import { SMALL, scenarioOf, simulate, tasksOf } from "./scenarios.js";

const pool = (fields: object) => ({ ...SMALL.pools.a, ...fields });
/** Each pool has a node of its own, with room for eight workers. */
const TWO_SITES = {
  nodes: ["east", "west"].map((site) => ({ ...SMALL.nodes[0], name: site, labels: { site } })),
  pools: { a: pool({ queue: "jobs", nodes: { site: "east" } }), b: pool({ queue: "jobs", nodes: { site: "west" } }) },
  load: [{ pool: "a", tasks: 160, duration: "1m" }],
};

describe("pools that share a queue", () => {
  it.each(["embedded", "rabbitmq"])("both run its tasks in the %s view, and the bound knows it", async (view) => {
    const scenario = scenarioOf({ ...TWO_SITES, view });
    const { figures } = await simulate(scenario);
    expect((await makespanBound(scenario)).makespan).toBe(610);
    expect(figures.makespan).toBeLessThan(650);
    expect(figures.pools).toMatchObject({ a: { tasks: 160, starts: 8 }, b: { tasks: 0, starts: 8 } });
  });

  it.each(STRATEGIES.map(({ name }) => name))("finish sooner under %s than one of them could", async (strategy) => {
    expect((await simulate(scenarioOf(TWO_SITES), strategy)).figures.makespan).toBeLessThan(1200);
  });

  it("are sized for each task once", async () => {
    const { figures } = await simulate(scenarioOf({ ...TWO_SITES, load: [{ pool: "a", tasks: 6, duration: "10m" }] }));
    expect(figures.starts).toBe(6);
  });

  it("serve their queues in order of priority, also for a pool that can have no worker", async () => {
    const pools = { a: pool({ queue: ["high", "low"], max: 1 }), b: pool({ queue: "low", max: 0 }) };
    const load = [
      { pool: "b", tasks: 3, duration: "1m" },
      { pool: "a", at: "30s", tasks: 1, duration: "1m" },
    ];
    const { events } = await simulate(scenarioOf({ pools, load }));
    expect(events.flatMap((event) => (event.type === "task-started" ? event.task : []))).toEqual([0, 3, 1, 2]);
  });

  it("take a trace that names the queue", () => {
    const pools = { ...TWO_SITES.pools, c: pool({ queue: ["urgent", "jobs"] }) };
    const files = { "t.csv": "arrival_s,queue,duration_s\n0,jobs,1\n1,urgent,1" };
    const tasks = tasksOf(scenarioOf({ ...TWO_SITES, pools, load: [{ trace: "t.csv" }] }, files));
    expect(tasks.map(([, name]) => name)).toEqual(["a", "c"]);
  });

  it("stay apart on different brokers, and under a cap, which a note says", async () => {
    const withB = (fields: object) =>
      scenarioOf({ ...TWO_SITES, pools: { ...TWO_SITES.pools, b: { ...TWO_SITES.pools.b, ...fields } } });
    const capped = withB({ cap: { tasks: 4 } });
    expect(capped.notes).toEqual([expect.stringContaining("b shares a queue with a, but with cap")]);
    for (const scenario of [capped, withB({ source: { type: "redis", url: "redis://127.0.0.1" } })]) {
      expect((await simulate(scenario)).figures.pools.b.starts).toBe(0);
    }
  });
});
