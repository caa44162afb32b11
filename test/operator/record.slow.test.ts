import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { flowOf, type Reading } from "../../simulator/record/flow.js";
import { loadRows } from "../../simulator/record/load.js";
import { record } from "../../simulator/record/recording.js";
import { scenarioYaml } from "../../simulator/record/scenario-form.js";
import { runScenario } from "../../simulator/run.js";
import { drawScenario } from "../../simulator/scenario/draw.js";
import { readScenario } from "../../simulator/scenario/reader.js";
import { withChanges } from "../../simulator/scenario/what-if.js";
import { poolwright } from "../../simulator/strategies/poolwright.js";
import { scenarioFile } from "../simulator/scenarios.js";
import { monitoredRun, scenarioFrom } from "./simulated-daemon.js";

const NODES = { name: "n", count: 3, cpu: 8, memory: "16GB" };
const CONTENDING = {
  nodes: [NODES],
  pools: {
    small: { cpu: 1, memory: "1GB", startup: "10s" },
    wide: { cpu: 4, memory: "2GB", startup: "15s" },
    deep: { cpu: 0.5, memory: "6GB", startup: "5s", concurrency: 2 },
  },
  load: [
    { pool: "small", at: "0s", tasks: 1500, duration: "8s", cv: 0.5 },
    { pool: "wide", at: "2m", tasks: 120, duration: "20s", cv: 0.5 },
    { pool: "deep", at: "4m", tasks: 200, duration: "12s", cv: 1 },
  ],
};
const NO_COUNTERS = { published: undefined, completed: undefined, activity: undefined, listsAllWorkers: false };

async function recorded(content: object, hide = {}, afterMs = 0) {
  const { figures, read } = await monitoredRun(scenarioFrom(content), { hide, startMs: 0 });
  const recording = await record(read, afterMs);
  return { real: figures, recording, scenario: scenarioFrom(scenarioYaml(recording)) };
}

const error = (replayed: number, real: number) => Math.abs(replayed / real - 1);

describe("a recorded run", () => {
  it.for([
    { source: "the embedded service", view: "embedded", hide: {}, within: 0.03 },
    { source: "RabbitMQ", view: "rabbitmq", hide: {}, within: 0.03 },
    { source: "a queue that counts only completions", view: "embedded", hide: { published: undefined }, within: 0.03 },
    { source: "a queue with no counters", view: "embedded", hide: NO_COUNTERS, within: 0.05 },
    {
      source: "a queue that hides running tasks",
      view: "embedded",
      hide: { ...NO_COUNTERS, inFlight: null },
      within: 0.1,
    },
  ])("replays faithfully from $source", async ({ view, hide, within }) => {
    const { real, scenario } = await recorded({ ...CONTENDING, view }, hide);
    const replayed = await runScenario(scenario, poolwright);
    expect(scenario.view).toBe(view);
    expect(error(replayed.tasks, real.tasks)).toBeLessThan(within);
    expect(error(replayed.makespan, real.makespan)).toBeLessThan(within);
    expect(error(replayed.meanWait, real.meanWait)).toBeLessThan(2 * within);
  });

  it("is not replayed 10 s late for a queue that is a moment behind, as RabbitMQ's classic ones are", async () => {
    const { scenario } = await recorded(
      { ...CONTENDING, load: [{ ...CONTENDING.load[0], tasks: 50 }] },
      { lagMs: 100 },
    );
    expect(scenario.view).toBe("embedded");
  });

  it("answers what a larger cluster would have done", async () => {
    const { scenario } = await recorded(CONTENDING);
    const larger = scenarioFrom({ ...CONTENDING, nodes: [{ ...NODES, count: 5 }] });
    const truth = await runScenario(larger, poolwright);
    const answer = await runScenario({ ...scenario, nodes: larger.nodes }, poolwright);
    expect(error(answer.makespan, truth.makespan)).toBeLessThan(0.05);
  });

  it("names unnamed groups by size, puts the main one first, and keeps learned task times", async () => {
    const nodes = [{ name: "utility", cpu: 1, memory: "2GB" }, NODES];
    const { recording } = await recorded({ ...CONTENDING, nodes, load: CONTENDING.load.slice(0, 1) });
    const unnamed = recording.nodes.map((period) => ({ ...period, node: { ...period.node, group: undefined } }));
    const file = readScenario(scenarioFile(scenarioYaml({ ...recording, nodes: unnamed })));
    expect(withChanges(file, "nodes=+2").nodes.map(({ group }) => group)).toEqual([
      "8cpu-16gb",
      "8cpu-16gb",
      "8cpu-16gb",
      "1cpu-2gb",
      "8cpu-16gb",
      "8cpu-16gb",
    ]);
    expect(error(file.pools[0].taskTimeMs, 8000)).toBeLessThan(0.25);
  });

  it("keeps a stream's tasks and waits", async () => {
    const load = [{ pool: "small", from: "0s", until: "20m", rate: 1.5, duration: "10s", cv: 0.5 }];
    const { real, scenario } = await recorded({ ...CONTENDING, load });
    const replayed = await runScenario(scenario, poolwright);
    expect(replayed.tasks).toBe(real.tasks);
    expect(Math.abs(replayed.meanWait - real.meanWait)).toBeLessThan(2);
  });

  it("keeps nodes that come and go, labels, limits, settings and odd names", async () => {
    const name = 'a: "b", #c';
    const { scenario } = await recorded({
      nodes: [{ ...NODES, count: 2, labels: { disk: "ssd", rack: "7" }, foreign: { cpu: 1, memory: "1GB" } }],
      pools: { [name]: { cpu: 1, memory: "1GB", max: 20, weight: 2, nodes: { disk: "ssd" }, interruptible: false } },
      load: [{ pool: name, at: "1m", tasks: 300, duration: "20s" }],
      events: [
        { at: "2m", addNodes: { name: "extra", cpu: 4, memory: "8GB", gpu: 1 } },
        { at: "3m", removeNode: "n-2" },
      ],
      settings: { "scaling.scale-after": "45s", "scaling.force-kill-after": "never" },
    });
    expect(scenario.pools).toMatchObject([
      { name, max: 20, weight: 2, nodeLabels: { disk: "ssd" }, interruptible: false },
    ]);
    expect(scenario.nodes.map(({ labels, foreign }) => [labels, foreign.cpu])).toEqual(
      Array(2).fill([{ disk: "ssd" }, 1]),
    );
    expect(scenario.events).toMatchObject([
      { type: "add-nodes", atMs: 62_500, nodes: [{ capacity: { cpu: 4, gpu: 1 } }] },
      { type: "remove-node", atMs: 122_500, node: "n-2" },
    ]);
    expect(scenario.settings).toMatchObject({ scaleAfterMs: 45_000, forceKillAfterMs: Infinity });
  });

  it("keeps the queue that pools share, so that one takes over what the other no longer may", async () => {
    const { small } = CONTENDING.pools;
    const shared = {
      nodes: [NODES],
      pools: { a: { ...small, queue: "q", max: 10 }, b: { ...small, queue: "q" }, q: { ...small, queue: "other" } },
      load: [{ pool: "a", tasks: 900, duration: "8s" }],
    };
    const { recording, scenario } = await recorded(shared);
    const smallerA = (content: string | object) =>
      runScenario(drawScenario(withChanges(readScenario(scenarioFile(content)), "pools.a.max=1")), poolwright);
    const [truth, answer] = [await smallerA(shared), await smallerA(scenarioYaml(recording))];
    expect(scenario.pools.map(({ queue }) => queue)).toEqual(["q", "q", "other"]);
    expect(answer.tasks).toBe(900);
    expect(error(answer.makespan, truth.makespan)).toBeLessThan(0.05);
  });

  it("says that a pool's several queues are recorded as one, where it shares any", async () => {
    const { small } = CONTENDING.pools;
    const { scenario } = await recorded({
      nodes: [NODES],
      pools: { a: { ...small, queue: ["high", "low"] }, b: { ...small, queue: "low", maxWait: "1m" } },
      load: [{ pool: "b", tasks: 50, duration: "8s" }],
    });
    expect(scenario.notes).toEqual([expect.stringMatching(/high, low are recorded as one .* those of b\.$/)]);
    expect((await runScenario(scenario, poolwright)).pools).toMatchObject({ a: { tasks: 0 }, b: { tasks: 50 } });
  });

  describe("with other owners' jobs", () => {
    const job = (at: string, name: string, fields = {}) => ({
      at,
      otherJob: { name, cpu: 4, memory: "2GB", ...fields },
    });
    const SHARED = {
      nodes: [NODES, { ...NODES, name: "ssd", count: 1, labels: { disk: "ssd" } }],
      pools: { small: { ...CONTENDING.pools.small, priority: 60 } },
      load: [{ pool: "small", tasks: 1600, duration: "10s", cv: 0.5 }],
      events: [
        job("2m", "api", { count: 2, maxPerNode: 1, priority: 90 }),
        job("4m", "db", { nodes: { disk: "ssd" }, priority: 60, runsFor: "5m" }),
        job("6m", "nightly", { cpu: 6, type: "batch", priority: 55 }),
      ],
    };
    const jobsOf = ({ events }) => events.map(({ atMs, job }) => ({ atS: atMs / 1000, ...job }));

    it("replays each from when it was blocked, and does not count its room twice", async () => {
      const { real, scenario } = await recorded(SHARED);
      const replayed = await runScenario(scenario, poolwright);
      expect(jobsOf(scenario)).toMatchObject([
        { atS: 120, name: "api", count: 2, maxPerNode: 1, priority: 90, isService: true, runsForMs: undefined },
        { atS: 240, name: "db", runsForMs: 300_000, nodeLabels: { "other-jobs-2": "yes" } },
        { atS: 360, name: "nightly", priority: 55, isService: false },
      ]);
      expect(scenario.nodes.filter(({ labels }) => labels["other-jobs-2"])).toMatchObject([{ group: "ssd" }]);
      expect(scenario.nodes.map(({ foreign }) => foreign.cpu)).toEqual([0, 0, 0, 0]);
      expect(error(replayed.makespan, real.makespan)).toBeLessThan(0.03);
      expect(replayed.otherJobs.db.longestWait).toBeLessThan(30);
      expect(error(replayed.otherJobs.nightly.longestWait, real.otherJobs.nightly.longestWait)).toBeLessThan(0.1);
    });

    it("starts with those that run at --since", async () => {
      const { scenario } = await recorded(SHARED, {}, 420_000);
      expect(jobsOf(scenario).map(({ atS, name }) => `${atS} ${name}`)).toEqual(["0 api", "0 db", "0 nightly"]);
      expect(jobsOf(scenario)[1].runsForMs).toBeLessThan(150_000);
      expect(scenario.nodes.map(({ foreign }) => foreign.cpu)).toEqual([0, 0, 0, 0]);
    });

    it("keeps the order of priorities on a scale that starts below 1", async () => {
      const { recording } = await recorded(SHARED);
      const instances = recording.otherJobs.instances.map((one) => ({
        ...one,
        job: { ...one.job, priority: (one.job.priority - 60) * 10_000 },
      }));
      const otherJobs = { instances, priorities: new Map([["small", 0]]), notes: [] };
      const scenario = scenarioFrom(scenarioYaml({ ...recording, otherJobs }));
      expect([scenario.pools[0], ...jobsOf(scenario)].map(({ priority }) => priority)).toEqual([2, 3, 2, 1]);
    });
  });

  it("says which pools it leaves out because their queues could never be read", async () => {
    const { read } = await monitoredRun(scenarioFrom({ ...CONTENDING, load: CONTENDING.load.slice(2) }), {
      startMs: 0,
    });
    const unread = (pool) => (pool.name === "wide" ? { ...pool, ready: null } : pool);
    const { pools, notes } = await record(async (query) => {
      const entries = await read(query);
      return query.log === "samples" ? entries.map((one) => ({ ...one, value: one.value.map(unread) })) : entries;
    }, 0);
    expect(pools.map(({ name }) => name).sort()).toEqual(["deep", "small"]);
    expect(notes).toEqual(["Pool wide is left out: its queue could not be read."]);
  });

  it("begins with the backlog that --since finds, and refuses a time without tasks", async () => {
    const one = { ...CONTENDING, load: CONTENDING.load.slice(0, 1) };
    const { real, scenario, recording } = await recorded(one, {}, 200_000);
    expect(recording.fromMs).toBe(200_000);
    expect(scenario.workload.count).toBeLessThan(1000);
    expect(error((await runScenario(scenario, poolwright)).makespan, real.makespan - 200)).toBeLessThan(0.1);
    await expect(recorded(one, {}, real.makespan * 1000 + 10_000)).rejects.toThrow("no task in that time");
  });
});

describe("a pool's load", () => {
  /** One reading every 10 s. */
  const readings = (...figures: Partial<Reading>[]): Reading[] =>
    figures.map((some, index) => ({ atMs: index * 10_000, ready: 0, inFlight: 0, slots: 0, ...some }));
  const rowsOf = (some: Reading[]) => loadRows(new Map([["p", flowOf(some, 30_000, 300_000)]]));
  const totals = (some: Reading[]) => ({
    tasks: rowsOf(some).reduce((sum, row) => sum + row.tasks, 0),
    workS: Math.round(rowsOf(some).reduce((sum, row) => sum + row.tasks * row.durationMs, 0) / 1000),
  });
  const busy = (ready: number, published: number, completed: number) => ({ ready, inFlight: 2, published, completed });
  const idle = (total: number) => ({ published: total, completed: total });

  it("reads no tasks into a counter that was reset", () => {
    expect(
      totals(readings(idle(900), busy(4, 906, 900), busy(2, 0, 0), busy(0, 0, 2), { published: 0, completed: 4 }))
        .tasks,
    ).toBe(6);
  });

  it("loses no work when a counter is a reading ahead of the counts", () => {
    const some = readings(
      idle(0),
      { published: 6, completed: 0 },
      busy(4, 6, 0),
      busy(2, 6, 2),
      busy(0, 6, 6),
      idle(6),
    );
    expect(totals(some)).toEqual({ tasks: 6, workS: 60 });
  });

  it("counts a new queue's first batch once, whether its counters or its counts show it first", () => {
    const rest = [busy(2, 6, 2), busy(0, 6, 4), idle(6)];
    expect(totals(readings({}, { published: 6, completed: 0 }, busy(4, 6, 0), ...rest)).tasks).toBe(6);
    expect(totals(readings({}, { ready: 6 }, busy(4, 0, 0), busy(4, 6, 0), ...rest)).tasks).toBe(6);
    expect(totals(readings({}, idle(9000), busy(4, 9006, 9000), idle(9006))).tasks).toBe(6);
  });

  it("does not take prefetched tasks for running ones", () => {
    const prefetching = (inFlight: number) => ({ inFlight, slots: 1, published: 3, completed: 3 - inFlight });
    expect(totals(readings(idle(0), prefetching(3), prefetching(2), prefetching(1), idle(3)))).toEqual({
      tasks: 3,
      workS: 30,
    });
  });

  it("bridges a stopped daemon by the counters, at the usual task time", () => {
    const some = readings(idle(0), busy(4, 6, 0), busy(2, 6, 2), busy(0, 6, 4), { atMs: 36_000_000, ...idle(106) });
    const { tasks, workS } = totals(some);
    expect(tasks).toBe(106);
    expect(workS / tasks).toBeGreaterThan(8);
    expect(workS / tasks).toBeLessThan(15);
  });

  it("smooths a long history to a bounded number of rows, and keeps its batch sharp", () => {
    let total = 0;
    const some = fc.sample(fc.integer({ min: 0, max: 40 }), { seed: 1, numRuns: 60_000 }).map((tasks, index) => {
      total += index === 30_000 ? 50_000 : tasks;
      return { atMs: index * 10_000, ready: 0, inFlight: 1, slots: 0, published: total, completed: total - 1 };
    });
    const rows = rowsOf(some);
    expect(rows.length).toBeLessThanOrEqual(10_000);
    expect(rows.reduce((sum, row) => sum + row.tasks, 0)).toBe(total - some[0].published + 1);
    const nearBatch = rows.filter(({ fromMs, untilMs }) => fromMs > 299_900_000 && untilMs < 300_100_000);
    expect(nearBatch.reduce((sum, row) => sum + row.tasks, 0)).toBeGreaterThanOrEqual(50_000);
  });

  it("makes well-formed rows of any readings", () => {
    const count = fc.nat(50);
    const counter = fc.option(count, { nil: undefined });
    const reading = fc.record({
      ready: count,
      inFlight: fc.option(count),
      published: counter,
      completed: counter,
      slots: count,
    });
    fc.assert(
      fc.property(fc.array(reading, { minLength: 1, maxLength: 30 }), (figures) => {
        for (const { tasks, durationMs, fromMs, untilMs } of rowsOf(readings(...figures))) {
          expect(Number.isInteger(tasks) && tasks > 0 && durationMs > 0 && durationMs < 1e9 && untilMs >= fromMs).toBe(
            true,
          );
        }
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});
