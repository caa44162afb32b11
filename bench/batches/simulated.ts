import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { runScenario } from "../../simulator/run.js";
import { loadScenario } from "../../simulator/scenario/draw.js";
import type { Scenario } from "../../simulator/scenario/scenario.js";
import { poolwright } from "../../simulator/strategies/poolwright.js";
import { percent, printFigures, printTable, seconds } from "../figures.js";

const SEEDS = 20;
const WORKERS_PER_NODE = 4;

const EVEN_NIGHT = `
nodes: [{ name: std, count: 10, cpu: 4, memory: 16GB }]
pools: { tariffs: { cpu: 1, memory: 2GB, startup: 20s, batch: {} } }
load: [{ pool: tariffs, tasks: 2000, duration: 30s }]`;

/** When the batch would end if its work could be divided perfectly among all workers, each at its node's speed. */
function withoutTailS({ nodes, pools, workload }: Scenario): number {
  const speed = nodes.reduce((sum, { slowdown }) => sum + WORKERS_PER_NODE / slowdown, 0);
  return (pools[0].startupMs + workload.durationMs.reduce((sum, ms) => sum + ms, 0) / speed) / 1000;
}

async function meanTailS(thresholdPercent: number): Promise<number> {
  let totalS = 0;
  for (let seed = 1; seed <= SEEDS; seed++) {
    const settings = { "speculation.threshold-percent": thresholdPercent };
    const scenario = loadScenario("overnight-batch", { seed, settings });
    totalS += (await runScenario(scenario, poolwright)).makespan - withoutTailS(scenario);
  }
  return totalS / SEEDS;
}

export async function simulated(folder: string): Promise<void> {
  const file = join(folder, "even-night.yml");
  writeFileSync(file, EVEN_NIGHT);
  const { makespan } = await runScenario(loadScenario(file), poolwright);
  const [plainS, speculatingS] = [await meanTailS(100), await meanTailS(90)];
  printTable([
    [`overnight-batch, ${SEEDS} seeds`, "time that its last packages add"],
    ["without speculation", seconds(plainS)],
    ["with speculation (90%, × 2)", seconds(speculatingS)],
  ]);
  printFigures([
    {
      name: "2,000 packages of 30 s on 40 workers",
      value: makespan / 60,
      format: (it) => `${it.toFixed(1)} min`,
    },
    { name: "added time that speculation leaves", value: speculatingS / plainS, format: percent },
  ]);
}
