import { Random } from "../simulator/random.js";
import { runScenario } from "../simulator/run.js";
import { loadScenario } from "../simulator/scenario/draw.js";
import type { Scenario } from "../simulator/scenario/scenario.js";
import { WorkloadBuilder } from "../simulator/scenario/workload.js";
import { strategiesNamed } from "../simulator/strategies/catalog.js";
import { databaseTargets, referenceTargets, type Source } from "./quality-targets.js";
import { hasReferenceData, referencePath, TWIN_STREAMS } from "./reference.js";
import { median, printTargets, type Target } from "./targets.js";

const SEEDS = [2, 3, 4, 5, 6];

/** Each task gets the length of a random task of its pool and, in a Poisson stream, a new time of arrival. */
function redrawn(name: string, seed: number): Scenario {
  const scenario = loadScenario(referencePath(name));
  const { count, arrivalMs, durationMs, pool, byArrival } = scenario.workload;
  const random = new Random(seed, name);
  const lengths = scenario.pools.map((_, index) => durationMs.filter((_, task) => pool[task] === index));
  const builder = new WorkloadBuilder();
  for (let task = 0; task < count; task++) {
    const atMs = name in TWIN_STREAMS ? random.uniform() * arrivalMs[byArrival[count - 1]] : arrivalMs[task];
    builder.add(pool[task], atMs, lengths[pool[task]][Math.floor(random.uniform() * lengths[pool[task]].length)]);
  }
  return { ...scenario, workload: builder.build() };
}

const peerWaits: Source["peerWaits"] = async (_, scenario) => {
  const waits: Record<string, number> = {};
  for (const peer of strategiesNamed("keda,keda-tuned,drf"))
    waits[peer.name] = (await runScenario(scenario, peer)).meanWait;
  return waits;
};

/** The targets of `quality` as medians over other draws, with the peers' waits taken from our own models on each draw. */
export async function run(): Promise<void> {
  const hasReference = hasReferenceData();
  const draws: Target[][] = [];
  for (const seed of SEEDS) {
    const source: Source = { scenario: (name) => redrawn(name, seed), peerWaits, show: () => {} };
    draws.push([...(hasReference ? await referenceTargets(source) : []), ...(await databaseTargets(seed))]);
  }
  console.log(`Medians of ${SEEDS.length} draws. The peers here are our own models, stronger than the reference's.\n`);
  printTargets(draws[0].map((target, index) => ({ ...target, value: median(draws.map((draw) => draw[index].value)) })));
}
