import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { drawScenario, loadScenario } from "../../simulator/scenario/draw.js";
import { scenarioNames } from "../../simulator/scenario/locate.js";
import { readScenario } from "../../simulator/scenario/reader.js";
import { withChanges } from "../../simulator/scenario/what-if.js";
import { scenarioFrom } from "../../src/cli/scenario-flags.js";
import { InputError } from "../../src/model/problems.js";
import { scenarioFile, scenarioOf, simulate, tasksOf } from "./scenarios.js";

const TEXT = `nodes:
  - { name: std, count: 2, cpu: 16, memory: 64GB }
pools:
  ct: { cpu: 2, memory: 4GB, startup: 20s }
load:
  - { pool: ct, at: 10m, tasks: 3, duration: 20s }
events:
  - { at: 30m, removeNode: std-3 }
  - { at: 20m, addNodes: { name: std, cpu: 8, memory: 8GB } }
settings:
  scaling.interval: 10s
  bep.wms.scaling.scale-after: 90s
`;
const mean = (values: number[]) => values.reduce((a, b) => a + b) / values.length;

describe("a scenario", () => {
  it("numbers its nodes, sorts its events, and lays --set over its settings", () => {
    const scenario = scenarioOf(TEXT, {}, { settings: { "scaling.interval": "2s" } });
    expect(scenario.nodes.map(({ id }) => id)).toEqual(["std-1", "std-2"]);
    expect(scenario.events).toMatchObject([{ atMs: 1_200_000, nodes: [{ id: "std-3" }] }, { type: "remove-node" }]);
    expect(scenario.settings).toMatchObject({ intervalMs: 2000, scaleAfterMs: 90_000 });
    expect(tasksOf(scenario)).toEqual(Array(3).fill([600, "ct", 20]));
  });

  it("reads the same as Windows saves it and as people spell units", () => {
    const saved = `\uFEFF${TEXT.replace("4GB, s", "4 gib, s").replace("10m", "PT10M").replaceAll("\n", "  \r\n")}`;
    expect({ ...scenarioOf(saved), name: "" }).toEqual({ ...scenarioOf(TEXT), name: "" });
  });

  it("draws lengths with the mean and the spread that it is given", () => {
    const lengths = tasksOf(scenarioOf({ load: [{ pool: "a", tasks: 40_000, duration: "20s", cv: 0.5 }] })).map(
      (task) => task[2],
    );
    expect(mean(lengths)).toBeCloseTo(20, 0);
    expect(Math.sqrt(mean(lengths.map((length) => (length - 20) ** 2))) / 20).toBeCloseTo(0.5, 1);
  });

  it.each([
    [{ rate: 2 }, 300],
    [{ tasks: 7200 }, 0],
  ])("spreads a stream of %j at random over its span", (size, tolerance) => {
    const arrivals = tasksOf(
      scenarioOf({ load: [{ pool: "a", from: "1h", until: "2h", duration: "1s", ...size }] }),
    ).map(([at]) => at);
    expect(Math.abs(arrivals.length - 7200)).toBeLessThanOrEqual(tolerance);
    expect([Math.floor(arrivals[0] / 10), Math.ceil(arrivals.at(-1) / 10)]).toEqual([360, 720]);
    const gaps = arrivals.slice(1).map((at, index) => at - arrivals[index]);
    expect(mean(gaps.map((gap) => Number(gap > 0.5)))).toBeCloseTo(1 / Math.E, 1);
  });

  it.each([
    ["memory: 4GB", "memroy: 4GB", ':4: pools.ct: unknown key "memroy"; did you mean "memory"?'],
    ["duration: 20s", "duration: 20", ':6: load[0].duration: "20" needs a unit'],
    ["pool: ct", "pool: cd", ':6: load[0].pool: unknown pool "cd"; did you mean "ct"?'],
    ["tasks: 3, ", "", ":6: load[0]: needs tasks"],
    ["tasks: 3", "rate: 1, until: 1h", ":6: load[0]: at has no meaning for a stream"],
    ["at: 10m", "from: 2h, until: 1h", ":6: load[0]: until must be later than from"],
    ["tasks: 3", "tasks: 0", ":5: load: has no tasks"],
    ["tasks: 3", "tasks: 1e9", ":6: load[0].tasks: must be at most 10000000"],
    [
      "at: 10m, tasks: 3",
      "until: 100d, rate: 1000",
      ":6: load[0]: the load has more than the limit of 10,000,000 tasks",
    ],
    ["at: 10m", "at: 9999d", ":6: load[0].at: 9999d is past the limit"],
    ["pool: ct, at: 10m, tasks: 3, duration: 20s", "trace: gone.csv", /:6: load\[0\]: .*gone.csv cannot be read/],
    ["pool: ct, at: 10m, tasks: 3, duration: 20s", "trace: log.swf.gz", ":6: load[0]: unpack log.swf.gz first"],
    ["count: 2", "count: 1e6", ":2: nodes[0].count: must be at most"],
    ["at: 30m", "at: 5m", ':8: events[0]: at that time, unknown node "std-3"'],
    [", removeNode: std-3", "", ":8: events[0]: needs exactly one of"],
    ["90s", "soon", /scenario.yml:12: .*"soon" is not a duration/],
    ["scaling.interval", "scaling.intervall", /scenario.yml:11: .*scaling.intervall/],
    ["cpu: 2,", "cpu: 17,", ":4: pools.ct: pool ct can never finish: no node fits a worker of 17 cpu, 4 GB"],
    ["cpu: 2,", "cpu: 2, nodes: { disk: ssd },", "pool ct can never finish: no node with its labels"],
    ["cpu: 2,", "cpu: 2, max: 0,", "pool ct can never finish: its max is 0"],
    ["tasks: 3, duration: 20s", "tasks: 100000, duration: 1d", "pool ct can never finish: its tasks would take longer"],
  ])("with %j as %j is refused with its line and cause", (from, to, message) => {
    expect(() => scenarioOf(TEXT.replace(from, to))).toThrow(message);
  });

  it("loads, or is refused with a message, whatever replaces one of its words", () => {
    const words = TEXT.split(/([\w.-]+)/);
    const values = [
      "",
      "0",
      "-1",
      "1e400",
      "[]",
      "{}",
      "null",
      "__proto__",
      "*x",
      "5s",
      "trace",
      "rate",
      "until",
      "crash",
      "'",
    ];
    const property = fc.property(fc.nat((words.length - 3) / 2), fc.constantFrom(...values), (index, value) => {
      let outcome: unknown;
      try {
        outcome = scenarioOf(words.with(2 * index + 1, value).join("")).workload.count;
      } catch (error) {
        outcome = error instanceof InputError ? error.message : error;
      }
      expect(outcome).toEqual(typeof outcome === "number" ? 3 : expect.stringContaining("scenario.yml"));
    });
    fc.assert(property, { seed: 5, numRuns: 200 });
  });
});

describe("a what-if", () => {
  const changed = (changes: string) =>
    drawScenario(withChanges(scenarioFrom(scenarioFile(TEXT), { set: ["scaling.goal=shortest-wait"] }), changes));

  it.each([
    ["nodes=+2", 4],
    ["nodes.std=-1", 1],
    ["nodes.std=5", 5],
  ])("%s leaves %i nodes", (changes, count) => {
    expect(new Set(changed(changes).nodes.map(({ id }) => id)).size).toBe(count);
  });

  it("keeps --set, and tells a comma in a value from one between changes", () => {
    const { settings, nodes } = changed("cluster.headroom=cpu=1,memory=1GB, scaling.scale-after=5m");
    expect(settings).toMatchObject({ goal: "shortest-wait", scaleAfterMs: 300_000 });
    expect(nodes[0].foreign).toMatchObject({ cpu: 1, memoryMb: 1024 });
  });

  it.each([
    ["more", "needs key=value"],
    ["nodes.sdt=1", 'did you mean "std"?'],
    ["nodes=-3", "std has 2 nodes"],
    ["scaling.gaol=x", "scaling.goal"],
  ])("%s is refused", (changes, message) => {
    expect(() => changed(changes)).toThrow(message);
  });
});

it.each(scenarioNames())("the shipped scenario %s says what it shows, and runs to its end", async (name) => {
  const scenario = loadScenario(name);
  expect(readScenario(name).description).toMatch(/\w/);
  expect((await simulate(scenario)).figures.tasks).toBe(scenario.workload.count);
});
