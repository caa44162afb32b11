import type { InferredOptionTypes } from "yargs";
import { type Comparison, compare, type Variant } from "../../../simulator/compare.js";
import {
  alignedText,
  comparisonTable,
  describeBound,
  describeScenario,
  notesOnPeers,
  otherJobTable,
  poolTable,
  waitTargetTable,
} from "../../../simulator/output/comparison.js";
import { OutputFile } from "../../../simulator/output/output-file.js";
import { checkOutput, isSameFile, writeWhole } from "../../../simulator/output/output-path.js";
import { reportPage } from "../../../simulator/report/page.js";
import { reportData } from "../../../simulator/report/report-data.js";
import { type DrawOptions, drawScenario } from "../../../simulator/scenario/draw.js";
import { scenarioNames } from "../../../simulator/scenario/locate.js";
import { readScenario, type ScenarioFile } from "../../../simulator/scenario/reader.js";
import { describeResize } from "../../../simulator/scenario/resize.js";
import { type Scenario, VIEWS } from "../../../simulator/scenario/scenario.js";
import { withChanges } from "../../../simulator/scenario/what-if.js";
import { STRATEGIES, strategiesNamed } from "../../../simulator/strategies/catalog.js";
import { oneOf, parseName } from "../../config/parsing/values.js";
import { alignColumns } from "../../model/format.js";
import { InputError } from "../../model/problems.js";
import { defineCommand } from "../command.js";
import { flagValue } from "../flag-values.js";
import { repeatable, scenarioFlags, scenarioFrom } from "../scenario-flags.js";
import { jsonFlag, print, printJson, tell } from "../text/output.js";

const flags = {
  strategy: {
    ...repeatable,
    describe: `${STRATEGIES.map(({ name }) => name).join(", ")} or all; separate several with commas`,
    defaultDescription: "poolwright",
  },
  ...scenarioFlags,
  "what-if": {
    ...repeatable,
    describe: "Also run with these changes: nodes=+2, nodes.GROUP=8, pools.POOL.max=4 or a setting's key=value",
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

function printTables(scenario: Scenario, { results }: Comparison): void {
  const bound = results.find(({ whatIf }) => whatIf === undefined)?.bound;
  const isShared = results.every((result) => result.bound?.makespan === bound?.makespan);
  const summary = [
    describeScenario(scenario),
    ...(bound && isShared ? [describeBound(bound)] : []),
    ...notesOnPeers(results),
  ];
  print(`${scenario.name}: ${summary.join("\n")}\n\n${alignedText(comparisonTable(results))}`);
  const [only, another] = results;
  if (!only || another) {
    const table = waitTargetTable(results);
    if (table) print(`\n${alignedText(table, 2)}`);
    return;
  }
  for (const table of [poolTable(only.figures), otherJobTable(only.figures)])
    if (table) print(`\n${alignedText(table)}`);
}

/** The unchanged scenario has been drawn already, so whatever is wrong now is the what-if's doing, and not the file's. */
function drawChanged(changed: ScenarioFile, whatIf: string, draw: DrawOptions): Scenario {
  try {
    return drawScenario(changed, draw);
  } catch (error) {
    throw error instanceof InputError ? new InputError(`--what-if ${whatIf}: ${error.message}`) : error;
  }
}

/** The unchanged scenario first, and what a user should know about them all. */
function variantsOf(file: ScenarioFile, argv: Flags) {
  const draw = { seed: argv.seed, view: argv.view };
  const scenario = drawScenario(file, draw);
  const variants: Variant[] = [{ scenario }];
  const notes = [...scenario.notes];
  for (const whatIf of new Set(argv["what-if"])) {
    const changed = withChanges(file, whatIf);
    const variant = drawChanged(changed, whatIf, draw);
    const remarks = [...describeResize(file, changed), ...variant.notes.filter((note) => !notes.includes(note))];
    variants.push({ whatIf, scenario: variant });
    if (remarks.length > 0) notes.push(`${whatIf}: ${remarks.join("; ")}`);
  }
  return { scenario, variants, notes };
}

async function simulate(given: string, argv: Flags): Promise<void> {
  const strategies = strategiesNamed(argv.strategy?.join(",") ?? "poolwright");
  if (argv.events && (strategies.length > 1 || argv["what-if"]?.length))
    throw new InputError("--events takes one strategy, and no --what-if");
  if (argv.events && argv.report && isSameFile(argv.events, argv.report))
    throw new InputError("--events and --report name the same file");
  const file = scenarioFrom(given, argv);
  const { scenario, variants, notes } = variantsOf(file, argv);
  for (const output of [argv.events, argv.report]) if (output) checkOutput(output, file.inputs);
  for (const note of notes) tell(note);

  const events = argv.events ? new OutputFile(argv.events) : undefined;
  const comparison = await compare(strategies, variants, {
    bound: argv.bound ?? (!argv.json || argv.report !== undefined),
    timeline: argv.report !== undefined,
    onEvent: events && ((event) => events.write(`${JSON.stringify(event)}\n`)),
  }).finally(() => events?.close());

  const { results, stuck } = comparison;
  if (results.length > 0) {
    const rows = results.map(({ figures, whatIf, bound }) => ({
      ...figures,
      whatIf,
      bound: argv.bound ? bound?.makespan : undefined,
    }));
    if (argv.json) printJson(rows);
    else printTables(scenario, comparison);
    if (argv.report) await writeWhole(argv.report, reportPage(reportData(scenario, comparison, { ...file, notes })));
  }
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
