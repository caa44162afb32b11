import { Random } from "../simulator/random.js";
import { loadScenario } from "../simulator/scenario/draw.js";
import type { Scenario } from "../simulator/scenario/scenario.js";
import { WorkloadBuilder } from "../simulator/scenario/workload.js";
import { type Figure, median, printFigures } from "./figures.js";
import { databaseFigures, referenceFigures, type Source } from "./quality-figures.js";
import { hasReferenceData, referencePath, TWIN_STREAMS } from "./reference.js";

const SEEDS = [2, 3, 4, 5, 6];

/** Each task gets the length of a random task of its pool and, in a Poisson stream, a new time of arrival. */
function redrawn(name: string, seed: number): Scenario {
  const scenario = loadScenario(referencePath(name));
  const { count, arrivalMs, durationMs, pool, byArrival } = scenario.workload;
  const random = new Random(seed, name);
  const lengths = scenario.pools.map((_, index) => durationMs.filter((_, task) => pool[task] === index));
  const builder = new WorkloadBuilder();
  for (let task = 0; task < count; task++) {
    const atMs = name === TWIN_STREAMS ? random.uniform() * arrivalMs[byArrival[count - 1]] : arrivalMs[task];
    builder.add(pool[task], atMs, lengths[pool[task]][Math.floor(random.uniform() * lengths[pool[task]].length)]);
  }
  return { ...scenario, workload: builder.build() };
}

/** The figures of `quality`, as medians over other draws. */
export async function run(): Promise<void> {
  const hasReference = hasReferenceData();
  const draws: Figure[][] = [];
  for (const seed of SEEDS) {
    const source: Source = { scenario: (name) => redrawn(name, seed), show: () => {} };
    draws.push([...(hasReference ? await referenceFigures(source) : []), ...(await databaseFigures(seed))]);
  }
  console.log(`Medians of ${SEEDS.length} draws.\n`);
  printFigures(draws[0].map((figure, index) => ({ ...figure, value: median(draws.map((draw) => draw[index].value)) })));
}
