import type { PoolFields } from "../../src/config/pools/pool-fields.js";
import type { Resources } from "../../src/model/resources.js";
import type { Labels, Node } from "../../src/model/snapshot.js";
import type { PoolSpec } from "../../src/ports/pool-spec.js";
import type { ScalerSettings } from "../../src/scaler/settings.js";
import type { BatchField, BatchSetup } from "../batch/setup.js";
import type { Workload } from "./workload.js";

export interface ScenarioNode extends Node {
  readonly group: string;
  /** Tasks take this many times as long here. */
  readonly slowdown: number;
}

/** A limit on a pool's queue: so many tasks at once, or starts a second. */
export interface ScenarioCap {
  readonly tasks?: number | undefined;
  readonly perSecond?: number | undefined;
  /** The queue does not declare it, so that only its effect shows. */
  readonly hidden?: boolean | undefined;
}

/** `startupMs` is the true start-up time; `taskTimeMs` is only the scaler's first guess. */
export interface ScenarioPool extends PoolSpec {
  readonly shape: Resources;
  /** Its keys in the file, so that a what-if can change some. */
  readonly fields: PoolFields;
  readonly cap?: ScenarioCap | undefined;
  /** Its tasks are packages of batches: as the file says it, and with the settings and seed of a run. */
  readonly batch?: BatchField | undefined;
  readonly master?: BatchSetup | undefined;
}

/** Serves `capacity` tasks at full speed. More than that share the same throughput. */
export interface Database {
  readonly capacity: number;
  readonly pools: readonly string[];
}

/** During the period, each worker of the pool crashes after a random time with this mean. */
export interface Crashes {
  readonly pool: string;
  readonly meanLifeMs: number;
  readonly fromMs: number;
  readonly untilMs: number;
}

/** A job of another owner, which needs room on the same nodes. */
export interface OtherJob {
  readonly name: string;
  readonly shape: Resources;
  readonly count: number;
  readonly nodeLabels: Labels;
  /** The most of its instances that one node takes. */
  readonly maxPerNode: number | undefined;
  readonly priority: number;
  readonly isService: boolean;
  /** Unset: an instance runs for ever. */
  readonly runsForMs: number | undefined;
  /** An instance that has ended asks for room again after this time, as one in a crash loop does. */
  readonly returnsAfterMs: number | undefined;
}

/** The priority of simulated workers, and of another owner's job that names none. It is Nomad's default. */
export const DEFAULT_PRIORITY = 50;

export type ScenarioEvent = { readonly atMs: number } & (
  | { readonly type: "add-nodes"; readonly nodes: readonly ScenarioNode[] }
  | { readonly type: "remove-node" | "drain-node"; readonly node: string }
  | { readonly type: "crash"; readonly pool: string; readonly workers: number }
  | { readonly type: "other-job"; readonly job: OtherJob }
);

/** Which queue's figures a strategy is shown. */
export const VIEWS = ["embedded", "rabbitmq"] as const;
export type View = (typeof VIEWS)[number];

/** A scenario as loaded, with its tasks drawn. Runs never change it, so one may serve many. */
export interface Scenario {
  readonly name: string;
  readonly seed: number;
  readonly nodes: readonly ScenarioNode[];
  readonly pools: readonly ScenarioPool[];
  readonly workload: Workload;
  /** In time order. */
  readonly events: readonly ScenarioEvent[];
  readonly databases: readonly Database[];
  readonly crashes: readonly Crashes[];
  readonly view: View;
  readonly settings: ScalerSettings;
  /** What a user should know about how the input was read. */
  readonly notes: readonly string[];
}

/** The nodes that are there at the start, and those that join. */
export function allNodes({ nodes, events }: Pick<Scenario, "nodes" | "events">): ScenarioNode[] {
  return [...nodes, ...events.flatMap((event) => (event.type === "add-nodes" ? event.nodes : []))];
}
