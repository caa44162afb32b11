import { DEFAULT_SEED, loadScenario } from "../simulator/scenario/draw.js";
import { databaseTargets, referenceTargets, type Source } from "./quality-targets.js";
import { hasReferenceData, referencePath, TRACES } from "./reference.js";
import { printTable, printTargets } from "./targets.js";

/** Poolwright with default settings against its targets. These figures are the same on every machine. */
export async function run(): Promise<void> {
  const source: Source = {
    scenario: (name) => loadScenario(referencePath(name)),
    peerWaits: async (name) => TRACES[name],
    show: printTable,
  };
  printTargets([
    ...(hasReferenceData() ? await referenceTargets(source) : []),
    ...(await databaseTargets(DEFAULT_SEED)),
  ]);
}
