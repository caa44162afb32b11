import { alignColumns, counted, formatCount, formatDuration } from "../../src/model/format.js";
import type { Bound } from "../bound/bound.js";
import type { Figures } from "../figures.js";
import type { Scenario } from "../scenario/scenario.js";
import { poolwright } from "../strategies/poolwright.js";

const PEERS_ARE_MODELS =
  "Every strategy but poolwright is a model of another scaler, written from its documented rules. It is not the product.";

export interface Result {
  readonly figures: Figures;
  /** The changes under which it ran, if any. */
  readonly whatIf?: string | undefined;
  readonly bound?: Bound | undefined;
}

export const formatSeconds = (seconds: number): string => (seconds === 0 ? "0s" : formatDuration(seconds * 1000));

export const formatShare = (share: number | undefined): string =>
  share === undefined ? "" : `${(100 * share).toFixed(2)}%`;

/** Of the tasks that have a wait target, the share that missed it. */
export function lateShare({ pools }: Figures): number | undefined {
  const targeted = Object.values(pools).filter(({ late }) => late !== undefined);
  const all = targeted.reduce((total, { tasks }) => total + tasks, 0);
  return all === 0 ? undefined : targeted.reduce((total, { tasks, late = 0 }) => total + tasks * late, 0) / all;
}

/** The longest that any job of another owner waited for room. */
function otherJobsWait({ otherJobs }: Figures): number | undefined {
  return otherJobs && Math.max(...Object.values(otherJobs).map(({ longestWait }) => longestWait));
}

export function labelOf({ figures, whatIf }: Result): string {
  return whatIf === undefined ? figures.strategy : `${figures.strategy}, if ${whatIf}`;
}

/** A header and a row for each result. A changed run says how it differs from its strategy's unchanged one. */
export function comparisonTable(results: readonly Result[]): string[][] {
  const hasBound = results.some(({ bound }) => bound);
  const hasTargets = results.some(({ figures }) => lateShare(figures) !== undefined);
  const hasOtherJobs = results.some(({ figures }) => figures.otherJobs);
  const rows = results.map((result) => {
    const { figures, whatIf, bound } = result;
    const unchanged = results.find(
      (other) => other.whatIf === undefined && other.figures.strategy === figures.strategy,
    );
    const compared = (key: "makespan" | "meanWait" | "p99Wait"): string => {
      const before = whatIf === undefined ? 0 : (unchanged?.figures[key] ?? 0);
      const change = Math.round(100 * (figures[key] / before - 1));
      return before === 0
        ? formatSeconds(figures[key])
        : `${formatSeconds(figures[key])} (${change < 0 ? "" : "+"}${change || 0}%)`;
    };
    return [
      labelOf(result),
      compared("makespan"),
      ...(hasBound
        ? [
            bound?.makespan ? (figures.makespan / bound.makespan).toFixed(3) : "",
            bound ? formatSeconds(bound.makespan) : "",
          ]
        : []),
      compared("meanWait"),
      compared("p99Wait"),
      ...(hasTargets ? [formatShare(lateShare(figures))] : []),
      formatSeconds(figures.longestStall),
      formatCount(figures.starts),
      formatCount(figures.tasksKilled),
      formatShare(figures.lostWork),
      ...(hasOtherJobs ? [formatSeconds(otherJobsWait(figures) ?? 0)] : []),
    ];
  });
  const header = ["strategy", "makespan", ...(hasBound ? ["/ bound", "bound"] : []), "mean wait", "p99 wait"];
  const costs = ["longest stall", "starts", "tasks killed", "lost work", ...(hasOtherJobs ? ["other jobs wait"] : [])];
  return [[...header, ...(hasTargets ? ["late"] : []), ...costs], ...rows];
}

/** Nothing, for a run without jobs of other owners. */
export function otherJobTable({ otherJobs }: Figures): string[][] | undefined {
  const rows = Object.entries(otherJobs ?? {}).map(([name, { longestWait }]) => [name, formatSeconds(longestWait)]);
  return otherJobs && [["other job", "longest wait"], ...rows];
}

export function poolTable({ pools }: Figures): string[][] {
  const hasTargets = Object.values(pools).some(({ late }) => late !== undefined);
  const ifTargets = (cell: string): string[] => (hasTargets ? [cell] : []);
  const rows = Object.entries(pools).map(([name, pool]) => [
    name,
    formatCount(pool.tasks),
    ...[pool.finishedAt, pool.meanWait, pool.p99Wait].map(formatSeconds),
    ...ifTargets(formatShare(pool.late)),
    formatSeconds(pool.longestStall),
    formatCount(pool.starts),
  ]);
  const waits = ["mean wait", "p99 wait", ...ifTargets("late")];
  return [["pool", "tasks", "finished at", ...waits, "longest stall", "starts"], ...rows];
}

/** Each pool that has a wait target in any of the runs, run by run. Nothing, if no pool has one. */
export function waitTargetTable(results: readonly Result[]): string[][] | undefined {
  const targeted = results.flatMap(({ figures: { pools } }) =>
    Object.keys(pools).filter((name) => pools[name]?.late !== undefined),
  );
  const rows = [...new Set(targeted)].flatMap((name) =>
    results.flatMap((result) => {
      const pool = result.figures.pools[name];
      if (!pool) return [];
      return [
        [name, labelOf(result), formatSeconds(pool.meanWait), formatSeconds(pool.p99Wait), formatShare(pool.late)],
      ];
    }),
  );
  return rows.length > 0 ? [["pool with a maxWait", "strategy", "mean wait", "p99 wait", "late"], ...rows] : undefined;
}

export function describeScenario({ workload, pools, nodes, view, seed }: Scenario): string {
  const tasks = `${formatCount(workload.count)} task${workload.count === 1 ? "" : "s"}`;
  return `${tasks} in ${counted(pools.length, "pool")} on ${counted(nodes.length, "node")}; ${view} view, seed ${seed}`;
}

export function notesOnPeers(results: readonly Result[]): string[] {
  return results.some(({ figures }) => figures.strategy !== poolwright.name) ? [PEERS_ARE_MODELS] : [];
}

export function describeBound({ makespan, fractional }: Bound): string {
  return `The makespan's lower bound is ${formatSeconds(makespan)}${fractional ? " (with fractional workers)" : ""}.`;
}

/** The columns of names to the left, and the figures to the right. */
export function alignedText(table: readonly (readonly string[])[], nameColumns = 1): string {
  return alignColumns(table, (column) => column >= nameColumns);
}
