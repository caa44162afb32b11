import { listOfSome } from "../../src/model/format.js";
import type { Comparison } from "../compare.js";
import { comparisonTable, describeScenario, labelOf, notesOnPeers, poolTable } from "../output/comparison.js";
import { scalingProperties } from "../scaling-properties.js";
import type { Scenario } from "../scenario/scenario.js";
import type { Entry, ReportData } from "./data.js";
import { verdicts } from "./verdicts.js";

const COLUMNS: readonly Entry[] = [
  ["makespan", "When the last task finished."],
  ["/ bound", "The makespan over its bound. Near 1, only more nodes can shorten it."],
  [
    "bound",
    "A makespan that no scaler can beat with this run's nodes. Only static, whose workers are up in advance, may.",
  ],
  ["mean wait", "From a task's arrival to the start of the attempt that finished it."],
  ["p99 wait", "The wait that 99% of the tasks did not exceed."],
  ["late", "Of the tasks in pools with a maxWait, the share that waited longer."],
  ["longest stall", "The longest time that some pool had tasks ready and none running."],
  ["starts", "Workers started. Each costs its start-up time."],
  ["tasks killed", "Attempts that were interrupted, and had to start over."],
  ["lost work", "The time of those attempts, over that of the attempts that finished."],
  ["other jobs wait", "The longest that a job of another owner waited for room."],
];

const NAMED_POOLS = 5;

export function reportData(
  scenario: Scenario,
  { results, stuck }: Comparison,
  { description, notes }: Pick<ReportData, "description" | "notes">,
): ReportData {
  const table = comparisonTable(results);
  const withTasks = new Set(scenario.workload.pool);
  const idle = scenario.pools.filter((_, index) => !withTasks.has(index)).map(({ name }) => name);
  return {
    ...{ title: scenario.name, description, summary: describeScenario(scenario), stuck, table },
    verdicts: verdicts(results),
    notes: [
      ...notesOnPeers(results),
      ...notes,
      ...(idle.length > 0 ? [`The load has no tasks for ${listOfSome(idle, NAMED_POOLS)}.`] : []),
    ],
    columns: COLUMNS.filter(([name]) => table[0]?.includes(name)),
    settings: Object.entries(scalingProperties(scenario.settings)),
    runs: results.flatMap(({ timeline, ...result }) => {
      const pools = result.scenario.pools.map(({ name, shape, nodeLabels }) => ({ name, shape, nodeLabels }));
      const { figures } = result;
      return timeline
        ? { label: labelOf(result), makespan: figures.makespan, pools, poolTable: poolTable(figures), timeline }
        : [];
    }),
  };
}
