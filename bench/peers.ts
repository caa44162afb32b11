import { basename } from "node:path";
import { makespanBound } from "../simulator/bound/bound.js";
import type { Figures } from "../simulator/figures.js";
import { runScenario } from "../simulator/run.js";
import { loadScenario } from "../simulator/scenario/draw.js";
import type { Scenario } from "../simulator/scenario/scenario.js";
import { STRATEGIES } from "../simulator/strategies/catalog.js";
import { BATCHES, hasReferenceData, referencePath, TRACES, TWIN_STREAMS } from "./reference.js";
import { SHIPPED_BATCHES } from "./shipped.js";
import { geometricMean, printTable, ratio, whole } from "./targets.js";

interface Case {
  readonly scenario: Scenario;
  /** By strategy, the reference simulator's figure. */
  readonly reference?: Record<string, number>;
}

interface Measure {
  main(figures: Figures, bound: number): number;
  second(figures: Figures): number;
  format(value: number): string;
}

const MAKESPAN: Measure = {
  main: ({ makespan }, bound) => makespan / bound,
  second: (run) => run.longestStall,
  format: ratio,
};
const WAIT: Measure = { main: (run) => run.meanWait, second: (run) => run.starts, format: whole };

async function printComparison(
  title: string,
  cases: readonly Case[],
  { main, second, format }: Measure,
): Promise<void> {
  const columns = STRATEGIES.map((): number[] => []);
  const rows = [];
  for (const { scenario, reference } of cases) {
    const { makespan: bound } = await makespanBound(scenario);
    const row = [basename(scenario.name)];
    for (const [index, strategy] of STRATEGIES.entries()) {
      const figures = await runScenario(scenario, strategy);
      const expected = reference?.[strategy.name];
      columns[index].push(main(figures, bound));
      row.push(
        `${format(main(figures, bound))} (${whole(second(figures))})${expected ? ` [${format(expected)}]` : ""}`,
      );
    }
    rows.push(row);
  }
  console.log(`${title}\n`);
  const means = columns.map((values) => format(geometricMean(values)));
  printTable([["scenario", ...STRATEGIES.map(({ name }) => name)], ...rows, ["geometric mean", ...means]]);
}

/** Every strategy on the same scenarios. In square brackets, what a separate simulator's model of that peer reached. */
export async function run(): Promise<void> {
  const own = SHIPPED_BATCHES.map((name) => ({ scenario: loadScenario(name) }));
  await printComparison("Shipped batches: makespan / bound (longest stall, s)", own, MAKESPAN);
  if (!hasReferenceData()) return;
  const cases = (table: Record<string, Record<string, number>>): Case[] =>
    Object.entries(table).map(([name, reference]) => ({ scenario: loadScenario(referencePath(name)), reference }));
  await printComparison("Reference batches: makespan / bound (longest stall, s) [reference]", cases(BATCHES), MAKESPAN);
  await printComparison(
    "Reference streams: mean wait, s (workers started) [reference]",
    cases({ ...TWIN_STREAMS, ...TRACES }),
    WAIT,
  );
}
