import { join } from "node:path";
import { expect, it } from "vitest";
import { runScenario } from "../../simulator/run.js";
import { loadScenario } from "../../simulator/scenario/draw.js";
import { poolwright } from "../../simulator/strategies/poolwright.js";
import { tempFolder } from "../support/files.js";

function simulate(batch: object, settings = {}, rest = {}) {
  const scenario = {
    nodes: [{ name: "n", count: 4, cpu: 2, memory: "4GB" }],
    pools: { p: { cpu: 1, memory: "1GB", startup: "10s", batch } },
    load: [{ pool: "p", tasks: 80, duration: "30s" }],
    ...rest,
  };
  const file = join(tempFolder({ "s.yml": JSON.stringify(scenario) }), "s.yml");
  return runScenario(loadScenario(file, { settings }), poolwright);
}

it("takes as long as plain tasks when nothing goes wrong", async () => {
  expect(await simulate({})).toMatchObject({ tasks: 80, makespan: 310, tasksKilled: 0 });
});

it("bounds hung attempts by the deadline, and by speculation sooner", async () => {
  const batch = { stragglers: { percent: 5, slowdown: 1000 } };
  const plain = await simulate(batch);
  const speculating = await simulate(batch, { "speculation.threshold-percent": 50 });
  expect([plain.tasks, speculating.tasks]).toEqual([80, 80]);
  expect(plain.makespan).toBeGreaterThan(600);
  expect(plain.makespan).toBeLessThan(2000);
  expect(speculating.makespan).toBeLessThan(600);
});

it("reassigns the packages of a node that is lost", async () => {
  expect(await simulate({}, {}, { events: [{ at: "55s", removeNode: "n-1" }] })).toMatchObject({
    tasks: 80,
    tasksKilled: 2,
  });
});

it("says so when a package fails for good", async () => {
  await expect(simulate({}, { "tasks.deadline": "5s" })).rejects.toThrow("missed its deadline of 5s");
});
