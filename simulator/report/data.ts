import type { ScenarioNode, ScenarioPool } from "../scenario/scenario.js";

// What the report's page is given. It is JSON, and refers to pools by their index.

/** One value for each step of the run. */
export type Line = readonly number[];

export interface PoolLines {
  readonly meanWorkers: Line;
  readonly peakReady: Line;
}

/** A node for as long as it stayed the same. */
export interface NodeSpan {
  readonly node: ScenarioNode;
  readonly fromS: number;
  /** Unset: to the end. */
  readonly untilS?: number | undefined;
}

/** Without `untilS` the worker was there to the end. */
export type WorkerSpan = readonly [node: string, pool: number, fromS: number, untilS?: number];

export interface Timeline {
  readonly stepS: number;
  readonly pools: readonly PoolLines[];
  /** Of all pools together. */
  readonly peakWorkers: Line;
  readonly peakReady: Line;
  /** Mean fractions of the cluster: held by workers that run a task, and held by any worker. */
  readonly cpuBusy: Line;
  readonly memoryBusy: Line;
  readonly cpuHeld: Line;
  readonly nodes: readonly NodeSpan[];
  readonly workers: readonly WorkerSpan[];
}

/** A header, and rows that begin with their name. */
export type Table = readonly (readonly string[])[];

export interface ReportRun {
  readonly label: string;
  readonly makespan: number;
  /** A what-if may change them. */
  readonly pools: readonly Pick<ScenarioPool, "name" | "shape" | "nodeLabels">[];
  readonly poolTable: Table;
  readonly timeline: Timeline;
}

export type Entry = readonly [name: string, text: string];

export interface ReportData {
  readonly title: string;
  readonly description: string | undefined;
  readonly summary: string;
  /** Which run did best on what. */
  readonly verdicts: readonly Verdict[];
  readonly stuck: readonly string[];
  readonly notes: readonly string[];
  readonly table: Table;
  readonly columns: readonly Entry[];
  readonly settings: readonly Entry[];
  readonly runs: readonly ReportRun[];
}

export interface Verdict {
  readonly figure: string;
  readonly value: string;
  readonly best: string;
  readonly margins: readonly string[];
}
