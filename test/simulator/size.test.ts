import { describe, expect, it } from "vitest";
import { runScenario } from "../../simulator/run.js";
import { drawScenario } from "../../simulator/scenario/draw.js";
import { readScenario } from "../../simulator/scenario/reader.js";
import { nodeGroup } from "../../simulator/scenario/resize.js";
import { withChanges } from "../../simulator/scenario/what-if.js";
import { formatFigure, parseRequirement, waitTargets } from "../../simulator/size/requirements.js";
import { size } from "../../simulator/size/size.js";
import { poolwright } from "../../simulator/strategies/poolwright.js";
import { SMALL, scenarioFile } from "./scenarios.js";

async function sized(fields: object, required?: string[], group?: string) {
  const file = readScenario(scenarioFile(fields));
  const requirements = required?.map((text) => parseRequirement(text, file.pools)) ?? waitTargets(file.pools);
  const answer = await size({ file, group: nodeGroup(file, group), requirements, seed: 1, maxNodes: 64 });
  const run = (changes: string, seed = 1) =>
    runScenario(drawScenario(withChanges(file, changes), { seed }), poolwright);
  return { ...answer, run };
}

const nodes = (count: number) => [{ ...SMALL.nodes[0], count }];
const BATCH = [{ pool: "a", tasks: 400, duration: "1m" }];

describe("sizing", () => {
  it.each([0, 1, 20])("finds the same fewest nodes from %i, and shows the table around them", async (count) => {
    // 400 minutes of work in ten rounds need 40 workers, which are five nodes.
    const answer = await sized({ nodes: nodes(count), load: BATCH }, ["makespan<=10m30s"]);
    expect(answer).toMatchObject({ nodes: 5, checks: [] });
    expect(answer.table.map((trial) => `${trial.nodes} ${trial.met}`)).toEqual([
      ...["3 false", "4 false"],
      ...["5 true", "6 true", "7 true"],
    ]);
  });

  it("sizes one group beside the others, down to none", async () => {
    const groups = [...nodes(3), { name: "big", count: 4, cpu: 32, memory: "64GB" }];
    expect((await sized({ nodes: groups, load: BATCH }, ["makespan<=10m30s"], "big")).nodes).toBe(1);
    expect((await sized({ nodes: groups, load: BATCH }, ["makespan<=1h"], "big")).nodes).toBe(0);
  });

  it("raises an answer that holds only by one seed's luck", async () => {
    const fields = {
      nodes: [{ name: "n", cpu: 2, memory: "4GB" }],
      load: [{ pool: "a", tasks: 60, duration: "1m", cv: 0.5 }],
    };
    const { run } = await sized(fields, ["makespan<=1d"]);
    const makespans = await Promise.all([1, 2, 3, 4].map(async (seed) => (await run("nodes=2", seed)).makespan));
    expect(Math.max(...makespans)).toBeGreaterThan(makespans[0]);
    const answer = await sized(fields, [`makespan<=${makespans[0]}s`]);
    expect(answer).toMatchObject({ nodesOnOwnSeed: 2, nodes: 3, checks: Array(3).fill({ nodes: 3, met: true }) });
  });

  it("takes the pools' maxWait for its requirements, and says what would do where no nodes would", async () => {
    const pools = { a: { ...SMALL.pools.a, startup: "1m", maxWait: "20s" } };
    const answer = await sized({ pools, load: [{ pool: "a", at: "10m", tasks: 12, duration: "1m" }] });
    expect(answer).toMatchObject({ nodes: undefined, table: [{ hadNodeToSpare: true }] });
    expect(answer.remedies).toContainEqual({ whatIf: "pools.a.startup=15s", nodes: 2 });
    for (const { whatIf, nodes } of answer.remedies) {
      expect((await answer.run(`${whatIf},nodes=${nodes}`)).pools.a.p99Wait).toBeLessThanOrEqual(20);
    }
  });

  it("goes on past nodes that stay empty because of a team's max", async () => {
    const fields = {
      nodes: nodes(2),
      pools: { a: { ...SMALL.pools.a, team: "web" } },
      load: BATCH,
      settings: { "teams.web.max": "50%" },
    };
    expect((await sized(fields, ["makespan<=10m30s"])).nodes).toBe(10);
  });

  it("does not take a node that other jobs fill for a spare one", async () => {
    const full = { ...SMALL.nodes[0], foreign: { cpu: 15 } };
    expect((await sized({ nodes: [full, ...nodes(1)], load: BATCH }, ["makespan<=10m30s"])).nodes).toBe(6);
  });

  it("names a max that stands in the way", async () => {
    const { remedies } = await sized({ pools: { a: { ...SMALL.pools.a, max: 4 } }, load: BATCH }, [
      "a.finishedAt<=10m30s",
    ]);
    expect(remedies).toEqual([{ whatIf: "pools.a.max=unlimited", nodes: 5 }]);
  });

  it("names a task that cannot end in time, and does not search", async () => {
    const load = [...BATCH, { pool: "b", at: "10m", tasks: 1, duration: "5m" }];
    expect(await sized({ load }, ["makespan<=12m"])).toMatchObject({
      nodes: undefined,
      lateTask: { pool: "b", arrival: 600, duration: 300 },
      table: [{ nodes: 1 }],
    });
    expect((await sized({ load }, ["a.finishedAt<=12m"])).nodes).toBe(5);
  });

  it("does not round a narrow miss to its limit", () => {
    const requirement = parseRequirement("makespan<=1h", []);
    expect([3600.2, 3700].map((seconds) => formatFigure(requirement, seconds))).toEqual(["1h0m1s", "1h2m"]);
  });

  it.each([
    ["makespan>1h", "write it as makespan<=1h"],
    ["makespan<=60", "unit"],
    ["aa.p99Wait<=1s", 'did you mean "a"?'],
    ["p95Wait<=1s", "none of a run's figures: makespan, meanWait"],
    ["a.late<=1%", "pool a has no maxWait"],
  ])("refuses the requirement %s", async (text, message) => {
    await expect(sized({}, [text])).rejects.toThrow(message);
  });
});
