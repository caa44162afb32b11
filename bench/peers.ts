import { basename } from "node:path";
import { makespanBound } from "../simulator/bound/bound.js";
import { runScenario } from "../simulator/run.js";
import { loadScenario } from "../simulator/scenario/draw.js";
import { STRATEGIES } from "../simulator/strategies/catalog.js";
import { poolwright } from "../simulator/strategies/poolwright.js";
import { geometricMean, printTable, ratio, whole } from "./figures.js";
import { withShortestWait } from "./quality-figures.js";
import { BATCHES, FLEETS, hasReferenceData, referencePath, TRACES, TWIN_STREAMS } from "./reference.js";
import { SHIPPED_BATCHES } from "./shipped.js";

const NAMES = STRATEGIES.map(({ name }) => name);

async function compareMakespans(title: string, scenarios: readonly string[]): Promise<void> {
  const columns = STRATEGIES.map((): number[] => []);
  const rows = [];
  for (const path of scenarios) {
    const scenario = loadScenario(path);
    const { makespan: bound } = await makespanBound(scenario);
    const row = [basename(scenario.name)];
    for (const [index, strategy] of STRATEGIES.entries()) {
      const { makespan, longestStall } = await runScenario(scenario, strategy);
      columns[index].push(makespan / bound);
      row.push(`${ratio(makespan / bound)} (${whole(longestStall)})`);
    }
    rows.push(row);
  }
  console.log(`${title}: makespan / bound (longest stall, s)\n`);
  const means = columns.map((values) => ratio(geometricMean(values)));
  printTable([["scenario", ...NAMES], ...rows, ["geometric mean", ...means]]);
}

async function compareWaits(title: string, scenarios: readonly string[]): Promise<void> {
  const rows = [];
  for (const path of scenarios) {
    const scenario = loadScenario(path);
    const runs = [await runScenario(withShortestWait(scenario), poolwright)];
    for (const strategy of STRATEGIES) runs.push(await runScenario(scenario, strategy));
    rows.push([basename(scenario.name), ...runs.map(({ meanWait, starts }) => `${whole(meanWait)} (${starts})`)]);
  }
  console.log(`${title}: mean wait, s (workers started)\n`);
  printTable([["scenario", "with shortest-wait", ...NAMES], ...rows]);
}

/** Every strategy on the same scenarios. */
export async function run(): Promise<void> {
  await compareMakespans("Shipped batches", SHIPPED_BATCHES);
  if (!hasReferenceData()) return;
  await compareMakespans("Reference batches", BATCHES.map(referencePath));
  await compareMakespans("Reference fleets", FLEETS.map(referencePath));
  await compareWaits("Reference streams", [TWIN_STREAMS, ...TRACES].map(referencePath));
}
