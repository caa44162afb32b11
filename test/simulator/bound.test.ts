import { expect, it } from "vitest";
import { makespanBound } from "../../simulator/bound/bound.js";
import { listFillings } from "../../simulator/bound/fillings.js";
import { loadScenario } from "../../simulator/scenario/draw.js";
import { referenceData } from "../support/files.js";
import { BATCHES } from "./independent-figures.js";
import { SMALL, scenarioOf } from "./scenarios.js";

const load = [{ pool: "a", tasks: 80, duration: "20s" }];
const { a } = SMALL.pools;
const [node] = SMALL.nodes;

it.each([
  ["start-up, then all the room", {}, 10 + 200],
  ["whole workers", { pools: { a: { ...a, cpu: 6 } } }, 10 + 800],
  ["max", { pools: { a: { ...a, max: 4 } } }, 10 + 400],
  ["concurrency", { pools: { a: { ...a, concurrency: 2 } } }, 10 + 100],
  ["a database", { databases: [{ pools: ["a"], capacity: 2 }] }, 10 + 800],
  ["a slow node", { nodes: [{ ...node, slowdown: 2 }] }, 10 + 400],
  ["labels", { nodes: [node, { ...node, labels: { x: "y" } }], pools: { a: { ...a, nodes: { x: "y" } } } }, 10 + 200],
  ["a late batch", { load: [...load, { ...load[0], pool: "b", at: "1h" }] }, 3600 + 10 + 200],
  ...["min", "spare"].map((key) => [
    `workers that ${key} starts before their tasks`,
    { pools: { a: { ...a, [key]: 8 } }, load: [{ ...load[0], at: "1h" }] },
    3600 + 200,
  ]),
  ["the longest task", { load: [...load, { pool: "a", tasks: 1, duration: "1h" }] }, 10 + 3600],
  ["a node that joins", { events: [{ at: "110s", addNodes: node }] }, 110 + 50],
  ["a node that joins too late to help", { events: [{ at: "1h", addNodes: node }] }, 10 + 200],
  ["a node that leaves", { nodes: [{ ...node, count: 2 }], events: [{ at: "60s", removeNode: "n-2" }] }, 60 + 100],
  ["no node at first", { nodes: [], events: [{ at: "1h", addNodes: node }] }, 3600 + 200],
])("the bound heeds %s", async (_, fields, makespan) => {
  expect(await makespanBound(scenarioOf({ load, ...fields }))).toEqual({ makespan, fractional: false });
});

it("uses fractional workers where a node has too many fillings", async () => {
  const names = [..."abcdefghij"];
  const pools = Object.fromEntries(names.map((name) => [name, { cpu: 0.25, memory: "64MB", startup: "10s" }]));
  const scenario = scenarioOf({ pools, load: names.map((pool) => ({ pool, tasks: 64, duration: "20s" })) });
  expect(await makespanBound(scenario)).toEqual({ makespan: 10 + 200, fractional: true });
});

it("lists only the fillings that leave room for no other worker", () => {
  const shape = (cpu: number, memoryMb: number) => ({ cpu, memoryMb, gpu: 0 });
  expect(listFillings(shape(8, 8), [shape(4, 1), shape(1, 3)], 10)).toEqual([
    [2, 0],
    [1, 2],
  ]);
  expect(listFillings(shape(8, 8), [shape(4, 1), shape(1, 3)], 1)).toBeUndefined();
});

it("agrees with a separate implementation on the reference batches", async (context) => {
  for (const [path, { bound }] of Object.entries(BATCHES)) {
    expect(Math.round((await makespanBound(loadScenario(referenceData(context, path)))).makespan), path).toBe(bound);
  }
});
