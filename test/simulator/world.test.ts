import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { makespanBound } from "../../simulator/bound/bound.js";
import { runScenario } from "../../simulator/run.js";
import { loadScenario } from "../../simulator/scenario/draw.js";
import { STRATEGIES } from "../../simulator/strategies/catalog.js";
import { scalerStrategy } from "../../simulator/strategies/poolwright.js";
import { audit } from "./audit.js";
import { SMALL, scenarioOf, simulate } from "./scenarios.js";

const NAMES = STRATEGIES.map(({ name }) => name);

const EVENTFUL = {
  nodes: [
    { name: "std", count: 3, cpu: 8, memory: "32GB", foreign: { cpu: 0.5 } },
    { name: "gpu", cpu: 8, memory: "32GB", gpu: 1, labels: { disk: "ssd" } },
  ],
  pools: {
    small: { cpu: 0.7, memory: "3GB", startup: "7s", max: 12 },
    wide: { cpu: 2, memory: "4GB", startup: "12s", concurrency: 3, min: 1 },
    big: { cpu: 6, memory: "24GB", startup: "30s" },
    picky: { cpu: 1, memory: "8GB", gpu: 1, nodes: { disk: "ssd" } },
  },
  load: [
    { pool: "big", at: "4m", tasks: 12, duration: "70s", cv: 0.4 },
    { pool: "small", tasks: 70, duration: "3m", cv: 1 },
    { pool: "wide", from: "1m", until: "20m", rate: 0.3, duration: "25s", cv: 0.5 },
    { pool: "picky", from: "0s", until: "15m", tasks: 10, duration: "40s" },
  ],
  events: [
    { at: "3m", crash: { pool: "small", workers: 2 } },
    { at: "6m", addNodes: { name: "extra", cpu: 16, memory: "32GB" } },
    { at: "8m", removeNode: "std-1" },
    { at: "10m", drainNode: "std-2" },
  ],
  crashes: [{ pool: "wide", meanLife: "20m" }],
};

const pool = fc.record({
  cpu: fc.constantFrom(0.5, 1, 3, 8),
  memory: fc.constantFrom("1GB", "6GB", "20GB"),
  startup: fc.constantFrom("0s", "8s", "45s"),
  concurrency: fc.constantFrom(1, 1, 4),
  max: fc.constantFrom(1, 3, 100),
});
const batch = fc.record({
  pool: fc.constantFrom("a", "b", "c"),
  at: fc.constantFrom("0s", "31s", "5m"),
  tasks: fc.integer({ min: 1, max: 15 }),
  duration: fc.constantFrom("2s", "40s", "4m"),
  cv: fc.constantFrom(0, 0.8),
});
const anyScenario = fc.record({
  nodes: fc.tuple(
    fc.record({
      name: fc.constant("n"),
      count: fc.integer({ min: 1, max: 3 }),
      cpu: fc.constantFrom(8, 12),
      memory: fc.constant("24GB"),
    }),
  ),
  pools: fc.record({ a: pool, b: pool, c: pool }),
  load: fc.array(batch, { minLength: 2, maxLength: 5 }),
  view: fc.constantFrom("embedded", "rabbitmq"),
});

describe.each(NAMES)("under %s", (name) => {
  it.each(["embedded", "rabbitmq"])(
    "the events keep the world's rules and give the figures, in the %s view",
    async (view) => {
      const scenario = scenarioOf({ ...EVENTFUL, view });
      const { figures, events } = await simulate(scenario, name);
      expect(figures).toMatchObject({ strategy: name, ...audit(scenario, events) });
      expect(figures.tasksKilled).toBeGreaterThan(0);
      expect((await simulate(scenario, name)).events).toEqual(events);
    },
  );

  it("any small scenario finishes within the rules, and no sooner than its bound", async () => {
    const property = fc.asyncProperty(anyScenario, async (fields) => {
      const scenario = scenarioOf(fields);
      const { figures, events } = await simulate(scenario, name);
      expect(figures).toMatchObject(audit(scenario, events));
      // A fixed split has its workers up before their first task.
      const headStartS = name === "static" ? 45 : 0;
      expect(figures.makespan + headStartS).toBeGreaterThanOrEqual((await makespanBound(scenario)).makespan);
    });
    await fc.assert(property, { seed: 7, numRuns: 12 });
  });

  it("skipping quiet stretches changes no event", async () => {
    const load = ["0s", "2h", "3h1m7s", "6h"].map((at, row) => ({
      pool: "ab"[row % 2],
      at,
      tasks: 30,
      duration: "25s",
      cv: 0.5,
    }));
    const scenario = scenarioOf({ load });
    expect((await simulate(scenario, name)).events).toEqual((await simulate(scenario, name, true)).events);
  });
});

describe("the audit", () => {
  it("notices a task that starts early, or on an overfull node", async () => {
    const { events } = await simulate(scenarioOf());
    const slower = { ...SMALL.pools.a, startup: "11s" };
    expect(() => audit(scenarioOf({ pools: { a: slower } }), events)).toThrow("still starting");
    expect(() => audit(scenarioOf({ nodes: [{ name: "n", cpu: 4, memory: "64GB" }] }), events)).toThrow("overfull");
  });
});

describe("the world", () => {
  const one = { a: { ...SMALL.pools.a, max: 1 } };

  it("starts an interrupted task over, before the others", async () => {
    const load = [{ pool: "a", tasks: 2, duration: "20s" }];
    const { events, figures } = await simulate(
      scenarioOf({ pools: one, load, events: [{ at: "25s", crash: { pool: "a" } }] }),
      "static",
    );
    expect(events.map(({ t, type, ...rest }) => `${t} ${type} ${"task" in rest ? rest.task : rest.worker}`)).toEqual([
      ...[
        "0 worker-placed w1",
        "10 task-started 0",
        "25 task-interrupted 0",
        "25 worker-exited w1",
        "25 worker-placed w2",
      ],
      ...["35 task-started 0", "55 task-finished 0", "55 task-started 1", "75 task-finished 1"],
    ]);
    expect(figures).toMatchObject({
      makespan: 75,
      meanWait: 45,
      p99Wait: 55,
      longestStall: 10,
      tasksKilled: 1,
      lostWork: 15 / 40,
    });
  });

  it.each([
    [2, 10 + 160],
    [4, 10 + 80],
    [8, 10 + 80],
  ])("with a database for 4, lets %i workers finish at %i s", async (max, makespan) => {
    const fields = { pools: { a: { ...SMALL.pools.a, max } }, load: [{ pool: "a", tasks: 16, duration: "20s" }] };
    const { figures } = await simulate(scenarioOf({ ...fields, databases: [{ pools: ["a"], capacity: 4 }] }), "static");
    expect(figures.makespan).toBe(makespan);
  });

  it("speeds the other tasks up when one leaves the database", async () => {
    const load = ["10s", "30s"].map((duration) => ({ pool: "a", tasks: 1, duration }));
    const { events } = await simulate(scenarioOf({ load, databases: [{ pools: ["a"], capacity: 1 }] }), "static");
    expect(events.filter(({ type }) => type === "task-finished").map(({ t }) => t)).toEqual([30, 50]);
  });

  it("runs tasks more slowly on a slow node", async () => {
    const { figures } = await simulate(
      scenarioOf({ pools: one, nodes: [{ ...SMALL.nodes[0], slowdown: 3 }] }),
      "static",
    );
    expect(figures.makespan).toBe(10 + 10 * 60);
  });

  it("lets a task run past tasks.max-duration while its worker has had no pill", async () => {
    const scenario = scenarioOf({
      load: [{ pool: "a", tasks: 1, duration: "30m" }],
      settings: { "tasks.max-duration": "10m" },
    });
    expect((await simulate(scenario)).figures).toMatchObject({ makespan: 1810, tasksKilled: 0 });
  });

  it("keeps peers, too, off unselected nodes and out of the headroom", async () => {
    const nodes = [{ ...SMALL.nodes[0], count: 2 }];
    const scenario = scenarioOf({ nodes, settings: { "cluster.nodes": "n-2", "cluster.headroom": "cpu=6" } });
    for (const name of ["poolwright", "keda-tuned"]) {
      const placed = (await simulate(scenario, name)).events.filter((event) => event.type === "worker-placed");
      expect(placed.map(({ node }) => node)).toEqual(Array(5).fill("n-2"));
    }
  });

  it("shows the scaler nothing of a task's length before it ends", async () => {
    const seen = async (duration: string) => {
      const snapshots = [];
      const strategy = scalerStrategy("spy", (parts) => ({
        ...parts,
        onEvent: (event) => event.type === "planned" && event.atMs < 300_000 && snapshots.push(event.snapshot),
      }));
      await runScenario(scenarioOf({ load: [{ pool: "a", tasks: 10, duration }] }), strategy);
      return snapshots;
    };
    const short = await seen("5m");
    expect(short.length).toBeGreaterThan(3);
    expect(await seen("50m")).toEqual(short);
  });

  it.each(["poolwright", "keda"])("ends a run of %s that has lost its last node, and names the pool", async (name) => {
    const scenario = scenarioOf({ events: [{ at: "15s", removeNode: "n-1" }] });
    await expect(simulate(scenario, name)).rejects.toThrow(
      /can never finish.*pool a still has 10 tasks: no node is left/,
    );
  });

  it("ends a run whose workers always crash before a task ends", async () => {
    const scenario = scenarioOf({ pools: one, crashes: [{ pool: "a", meanLife: "100ms" }] });
    await expect(simulate(scenario, "static")).rejects.toThrow("pool a still has 10 tasks");
  });

  it("waits for a node that joins after days", async () => {
    const events = [{ at: "3d", addNodes: SMALL.nodes[0] }];
    const { figures } = await simulate(scenarioOf({ nodes: [], events }), "keda-tuned");
    expect(figures.makespan).toBe(3 * 86_400 + 50);
  });

  it("draws other tasks for another seed, and the same for the same", () => {
    const [first, again, other] = [1, 1, 2].map((seed) => loadScenario("steady-streams", { seed }).workload);
    expect(again).toEqual(first);
    expect(other.arrivalMs[0]).not.toBe(first.arrivalMs[0]);
  });
});
