import { DEFAULT_SEED, loadScenario } from "../simulator/scenario/draw.js";
import { printFigures, printTable } from "./figures.js";
import { databaseFigures, referenceFigures, type Source } from "./quality-figures.js";
import { hasReferenceData, referencePath } from "./reference.js";

/** Poolwright with default settings, under both goals and in both views. The figures are the same on every machine. */
export async function run(): Promise<void> {
  const source: Source = { scenario: (name) => loadScenario(referencePath(name)), show: printTable };
  printFigures([
    ...(hasReferenceData() ? await referenceFigures(source) : []),
    ...(await databaseFigures(DEFAULT_SEED)),
  ]);
}
