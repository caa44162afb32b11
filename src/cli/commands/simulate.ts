import type { InferredOptionTypes } from "yargs";
import { type Comparison, compare } from "../../../simulator/compare.js";
import {
  alignedText,
  comparisonTable,
  describeBound,
  describeScenario,
  labelOf,
  poolTable,
} from "../../../simulator/output/comparison.js";
import { OutputFile } from "../../../simulator/output/output-file.js";
import { changedScenario } from "../../../simulator/output/what-if.js";
import { reportPage } from "../../../simulator/report/page.js";
import { DEFAULT_SEED, drawScenario } from "../../../simulator/scenario/draw.js";
import { scenarioNames } from "../../../simulator/scenario/locate.js";
import { readScenario } from "../../../simulator/scenario/reader.js";
import { type Scenario, VIEWS } from "../../../simulator/scenario/scenario.js";
import { STRATEGIES, strategiesNamed } from "../../../simulator/strategies/catalog.js";
import { oneOf, parseName, wholeNumber } from "../../config/parsing/values.js";
import { parseSetFlags } from "../../config/settings/sources.js";
import { alignColumns } from "../../model/format.js";
import { InputError } from "../../model/problems.js";
import { defineCommand } from "../command.js";
import { flagValue } from "../settings-flags.js";
import { jsonFlag, print, printJson, tell } from "../text/output.js";

const repeatable = { type: "string", array: true, nargs: 1 } as const;
const flags = {
  strategy: {
    ...repeatable,
    describe: `${STRATEGIES.map(({ name }) => name).join(", ")} or all; separate several with commas`,
    defaultDescription: "poolwright",
  },
  set: { ...repeatable, describe: "A setting for every run, as key=value" },
  "what-if": {
    ...repeatable,
    describe: "Also run with these changes: nodes=+2, nodes.GROUP=8 or a setting's key=value",
  },
  seed: {
    type: "string",
    describe: "Draws the random load and crashes",
    defaultDescription: `${DEFAULT_SEED}`,
    coerce: flagValue("--seed", wholeNumber(0)),
  },
  view: {
    type: "string",
    describe: `The figures that strategies see: ${VIEWS.join(" or ")}`,
    coerce: flagValue("--view", oneOf(VIEWS)),
  },
  ...jsonFlag,
  bound: {
    type: "boolean",
    describe: "Work out the makespan's lower bound",
    defaultDescription: "true, except with --json",
  },
  events: {
    type: "string",
    describe: "Write one strategy's events to this file, as JSON Lines",
    coerce: flagValue("--events", parseName),
  },
  report: {
    type: "string",
    describe: "Write a self-contained HTML report to this file",
    coerce: flagValue("--report", parseName),
  },
  list: { type: "boolean", describe: "List the scenarios that ship with Poolwright" },
} as const;

type Flags = InferredOptionTypes<typeof flags>;

function list(json: boolean | undefined): void {
  const scenarios = scenarioNames().map((name) => ({ name, description: readScenario(name).description }));
  if (json) printJson(scenarios);
  else print(alignColumns(scenarios.map(({ name, description = "" }) => [name, description])));
}

function summaryOf(scenario: Scenario, { results }: Comparison): string[] {
  const bound = results.find(({ whatIf }) => whatIf === undefined)?.bound;
  return [describeScenario(scenario), ...(bound ? [describeBound(bound)] : [])];
}

function printTables(scenario: Scenario, comparison: Comparison): void {
  const { results } = comparison;
  print(`${scenario.name}: ${summaryOf(scenario, comparison).join("\n")}\n\n${alignedText(comparisonTable(results))}`);
  if (results.length === 1 && results[0]) print(`\n${alignedText(poolTable(results[0].figures))}`);
}

function reportOf(scenario: Scenario, comparison: Comparison): string {
  const { results } = comparison;
  return reportPage({
    title: scenario.name,
    summary: [...summaryOf(scenario, comparison), ...scenario.notes],
    table: comparisonTable(results),
    pools: scenario.pools.map(({ name, shape, nodeLabels }) => ({ name, shape, nodeLabels })),
    runs: results.flatMap((result) =>
      result.timeline ? [{ ...result.timeline, label: labelOf(result), figures: result.figures }] : [],
    ),
  });
}

async function simulate(given: string, argv: Flags): Promise<void> {
  const strategies = strategiesNamed(argv.strategy?.join(",") ?? "poolwright");
  const whatIfs = [...new Set(argv["what-if"])];
  if (argv.events && strategies.length + whatIfs.length > 1)
    throw new InputError("--events takes one strategy, and no --what-if");
  const file = readScenario(given);
  const draw = { seed: argv.seed, view: argv.view, settings: parseSetFlags(argv.set ?? []) };
  const scenario = drawScenario(file, draw);
  const variants = [
    { scenario },
    ...whatIfs.map((whatIf) => ({ whatIf, scenario: changedScenario(file, draw, whatIf) })),
  ];
  for (const note of scenario.notes) tell(note);

  const [events, report] = [argv.events, argv.report].map((path) => (path ? new OutputFile(path) : undefined));
  const comparison = await compare(strategies, variants, {
    bound: argv.bound ?? !argv.json,
    timeline: report !== undefined,
    onEvent: events && ((event) => events.write(`${JSON.stringify(event)}\n`)),
  }).finally(() => events?.close());

  const { results, stuck } = comparison;
  if (results.length > 0) {
    report?.write(reportOf(scenario, comparison));
    if (argv.json)
      printJson(results.map(({ figures, whatIf, bound }) => ({ ...figures, whatIf, bound: bound?.makespan })));
    else printTables(scenario, comparison);
  }
  report?.close();
  if (stuck.length > 0) throw new Error(stuck.join("\n"));
}

export const command = defineCommand({
  command: "simulate [scenario]",
  describe: "Run a scenario on simulated time, and compare strategies",
  builder: (yargs) =>
    yargs
      .positional("scenario", { type: "string", describe: "A scenario file, or a name from --list" })
      .options(flags)
      .example("$0 simulate mixed-shapes --strategy all --report report.html", "")
      .example("$0 simulate yesterday/scenario.yml --what-if nodes=+2", ""),
  async handler(argv) {
    if (argv.list) list(argv.json);
    else if (argv.scenario) await simulate(argv.scenario, argv);
    else throw new InputError("Name a scenario file, or one of those that poolwright simulate --list shows.");
  },
});
