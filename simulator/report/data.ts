import type { Figures } from "../figures.js";
import type { ScenarioNode, ScenarioPool } from "../scenario/scenario.js";

// What the report's page is given. It is JSON, and refers to pools and nodes by their index.

export interface Sample {
  readonly timeS: number;
  readonly workers: readonly number[];
  readonly ready: readonly number[];
  /** Fractions of the cluster: held by workers that run a task, and held by any worker. */
  readonly cpuBusy: number;
  readonly memoryBusy: number;
  readonly cpuHeld: number;
}

export interface Frame {
  readonly timeS: number;
  /** Each node that is there, followed by the pool of each of its workers. */
  readonly nodes: readonly (readonly [node: number, ...pools: number[]])[];
}

export interface Timeline {
  readonly samples: readonly Sample[];
  readonly frames: readonly Frame[];
  readonly nodes: readonly ScenarioNode[];
}

export interface ReportRun extends Timeline {
  readonly label: string;
  readonly figures: Figures;
}

export interface ReportData {
  readonly title: string;
  readonly summary: readonly string[];
  readonly table: readonly (readonly string[])[];
  readonly pools: readonly Pick<ScenarioPool, "name" | "shape" | "nodeLabels">[];
  readonly runs: readonly ReportRun[];
}
