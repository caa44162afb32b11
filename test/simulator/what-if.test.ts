import { describe, expect, it } from "vitest";
import { drawScenario } from "../../simulator/scenario/draw.js";
import { readScenario } from "../../simulator/scenario/reader.js";
import { describeResize } from "../../simulator/scenario/resize.js";
import { withChanges } from "../../simulator/scenario/what-if.js";
import { SMALL, scenarioFile, scenarioOf, simulate } from "./scenarios.js";

const fileOf = (fields = {}) => readScenario(scenarioFile(fields));

describe("a what-if", () => {
  it("changes the keys of one pool or of all, and takes a key away", () => {
    const file = fileOf({ pools: { ...SMALL.pools, tasks: { ...SMALL.pools.a, max: 2 } } });
    const changes = "pools.a.cpu=500m, b.maxWait=10s,*.startup=1s,tasks.max=,tasks.max-duration=1h";
    const { pools, settings } = drawScenario(withChanges(file, changes));
    expect(pools).toMatchObject([
      { shape: { cpu: 0.5, memoryMb: 4096 }, startupMs: 1000 },
      { maxWaitMs: 10_000, startupMs: 1000 },
      { max: Infinity },
    ]);
    expect(settings.maxDurationMs).toBe(3_600_000);
  });

  it.each([
    ["pools.aa.max=1", 'unknown pool "aa"; did you mean "a"?'],
    ["pools.a.mxa=1", 'did you mean "max"?'],
    ["pools.a.startup=5", "pool a: startup:"],
    ["pools.a.min=3,pools.a.max=2", "3 is above max, 2"],
  ])("refuses %s", (changes, message) => {
    expect(() => withChanges(fileOf(), changes)).toThrow(message);
  });

  it("adds a group's main kind of node, and says what it added or cluster.nodes leaves out", () => {
    const nodes = [
      { ...SMALL.nodes[0], count: 2 },
      { name: "n", cpu: 1, memory: "1GB" },
    ];
    const notesOf = (settings: object) => {
      const file = fileOf({ nodes, settings });
      return describeResize(file, withChanges(file, "nodes=+2"));
    };
    expect(notesOf({})).toEqual(["adds 2 nodes of 16 cpu, 64 GB to group n"]);
    expect(notesOf({ "cluster.nodes": "n-1" })).toEqual([expect.stringContaining("but cluster.nodes leaves them out")]);
  });
});

describe("a run that cannot finish", () => {
  it.each([
    [{ "cluster.nodes": "disk=ssd" }, "cluster.nodes leaves out every node that fits"],
    [{ "cluster.headroom": "cpu=15" }, "cluster.headroom leaves no node with room"],
  ])("names the setting in %j", (settings, message) => {
    expect(() => scenarioOf({ settings })).toThrow(message);
  });

  it("names the pool that holds the room", async () => {
    const pools = { ...SMALL.pools, b: { ...SMALL.pools.b, min: 8 } };
    const scenario = scenarioOf({ pools, load: [{ ...SMALL.load[0], at: "5m" }] });
    await expect(simulate(scenario, "keda")).rejects.toThrow(
      "10 tasks: the nodes that fit it are held by pool b (min: 8)",
    );
  });

  it("names the crashes", async () => {
    const scenario = scenarioOf({
      crashes: [{ pool: "a", meanLife: "1s" }],
      load: [{ pool: "a", tasks: 1, duration: "5m" }],
    });
    await expect(simulate(scenario)).rejects.toThrow("its workers keep crashing, with the meanLife of 1s");
  });
});
