import type { Limit, Plan, Planner } from "../model/plan.js";
import type { Node, Snapshot, WorkerState } from "../model/snapshot.js";
import type { NodeGroupNeed } from "../planner/capacity/nodes-needed.js";
import type { Clock } from "../ports/clock.js";
import type { BlockedJob, Cluster } from "../ports/cluster.js";
import type { Lease } from "../ports/lease.js";
import type { PoolSpec } from "../ports/pool-spec.js";
import type { Pools } from "../ports/pools.js";
import type { Ending, QueueReading, Queues } from "../ports/queues.js";
import type { Store } from "../ports/store.js";
import type { ScalerSettings } from "./settings.js";

export interface ScalerParts {
  readonly pools: Pools;
  readonly cluster: Cluster;
  readonly queues: Queues;
  readonly clock: Clock;
  readonly store: Store;
  readonly lease: Lease;
  readonly planner: Planner;
  readonly settings: ScalerSettings;
  /** A fresh `Launch.id`. */
  readonly newWorkerId: (pool: string) => string;
  /** The `POOLWRIGHT_*` variables of a new worker. */
  readonly workerEnv: (pool: PoolSpec, workerId: string, node: string) => Readonly<Record<string, string>>;
  readonly onEvent: (event: ScalerEvent) => void;
  /** Plans and reports, but writes nothing to the cluster, the queues or the store, and needs no lease. */
  readonly dryRun?: boolean | undefined;
}

export interface Scaler {
  /**
   * One iteration. A failing back end gives a `warning` event, not a rejection.
   * Rejects only with an `InputError`, for state written by a newer version.
   * Without the lease it does nothing, and it reads the state afresh once the lease is back.
   */
  iterate(): Promise<void>;
  /** What the last iteration saw, once one has seen the cluster. */
  snapshot(): Snapshot | undefined;
  /** Costs next to nothing, so it may be asked on every request. */
  health(): Health;
  /** May run the planner, once after each iteration that made no plan. */
  status(): Status;
  /** Takes effect only once it is stored. Rejects with an `InputError` for a pool that does not exist. */
  control(control: Control): Promise<void>;
  /** Takes effect with the next iteration. */
  configure(settings: ScalerSettings): void;
  /** True only once the pill is stored. */
  hasPill(workerId: string): boolean;
  /** A pilled worker that cannot exit by itself says that it holds no task. Its job is then deleted. */
  reportDrained(workerId: string): void;
  /** Stores the latest estimates, before the daemon stops. */
  flush(): Promise<void>;
}

/** Without a `pool`, `pause` and `resume` concern every pool. */
export type Control =
  | { readonly type: "pause" | "resume"; readonly pool?: string | undefined }
  | { readonly type: "pin"; readonly pool: string; readonly workers: number; readonly untilMs: number }
  | { readonly type: "unpin" | "clear-error" | "roll"; readonly pool: string };

export interface RollStatus {
  readonly outdated: number;
  /** The new release is at fault. */
  readonly halted: boolean;
  /** Why it is halted or waits. */
  readonly cause?: string | undefined;
}

export interface FailureStatus {
  /** Tasks that have failed for good, and are neither retried nor expired. `null` where the source keeps none. */
  readonly held: number | null;
  /** Failed attempts a second. */
  readonly rate: number;
  /** Of the recent attempts, from 0 to 1. */
  readonly share: number;
  readonly lastCause?: string | undefined;
}

export interface PoolStatus {
  readonly name: string;
  readonly ready: number | null;
  readonly inFlight: number | null;
  readonly workers: Readonly<Record<WorkerState, number>>;
  readonly target: number;
  readonly need: number;
  readonly limit: Limit | "error-mode" | "pill-ignored" | "failing-tasks" | "crashes" | "roll" | "roll-halted";
  readonly reason: string;
  readonly remedy: string;
  /** Tasks a second. */
  readonly publishRate: number;
  readonly consumeRate: number;
  readonly taskTimeMs: number;
  readonly startupMs: number;
  /** At the target size; `null` when unknown, or when the backlog is not shrinking. */
  readonly timeLeftMs: number | null;
  readonly starvedForMs: number;
  /** How long its oldest ready task has waited: 0 when none is ready, and `null` when unknown. */
  readonly oldestWaitMs: number | null;
  /** Its queue does not give that age, so it is worked out from the arrivals. */
  readonly oldestWaitIsEstimate: boolean;
  readonly maxWaitMs?: number | undefined;
  readonly team?: string | undefined;
  readonly paused: boolean;
  readonly pin?: { readonly workers: number; readonly untilMs: number } | undefined;
  readonly errorMode?: { readonly cause: string; readonly sinceMs: number; readonly nextProbeAtMs: number } | undefined;
  /** Present while workers of an earlier revision remain, or the new release is rejected. */
  readonly roll?: RollStatus | undefined;
  /** Unset where the source shows no failures, and while they are unknown. */
  readonly failures?: FailureStatus | undefined;
  /** Its queue can be read, but its failures cannot be counted now. */
  readonly failuresAreUnknown?: boolean | undefined;
  /** Workers that have lately died on a task. `advice` is the source's, on how to be rid of such a task. */
  readonly crashes?:
    | { readonly count: number; readonly lastCause: string; readonly advice?: string | undefined }
    | undefined;
}

/** Fractions of the usable cluster, by the resource of which the team uses the most. */
export interface TeamStatus {
  readonly name: string;
  readonly use: number;
  readonly share: number;
  /** `null` when there is no limit. */
  readonly max: number | null;
}

export interface Health {
  readonly role: "leader" | "standby" | "dry-run";
  /** Those that still stand. */
  readonly warnings: readonly string[];
}

/** Plain JSON. Times are wall times. */
export interface Status extends Health {
  /** When an iteration last saw the cluster. */
  readonly iteratedAtMs: number | null;
  readonly paused: boolean;
  /** `null` when unlimited. */
  readonly killBudgetMs: number | null;
  readonly pools: readonly PoolStatus[];
  /** Absent without teams. */
  readonly teams?: readonly TeamStatus[] | undefined;
  /** Absent until the cluster has been seen, and on a standby. */
  readonly nodeGroups?: readonly NodeGroupNeed[] | undefined;
}

export type KillCause = "direct" | "force-kill" | "max-duration" | "not-started";

export type WorkerEnding = Ending | "preempted";

export interface AboutWorker {
  readonly worker: string;
  readonly pool: string;
  readonly node: string;
  /** What operators call the node, whose id may be opaque. */
  readonly nodeName: string;
}

/** What an iteration saw that its snapshot does not hold. */
export interface Seen {
  /** Of the valid pools. They may hold secrets. */
  readonly specs: readonly PoolSpec[];
  readonly readings: ReadonlyMap<string, QueueReading>;
  /** All of them, whether we give way or not. */
  readonly blocked?: readonly BlockedJob[] | undefined;
  /** By pool, its workers' priority. Given only beside blocked jobs. */
  readonly priorities?: ReadonlyMap<string, number> | undefined;
}

/** All that the scaler tells. Logs, metrics, the decision log and the history are fed from these. */
export type ScalerEvent = { readonly atMs: number } & (
  | ({ readonly type: "iterated"; readonly durationMs: number } & Seen)
  /** `planner(snapshot)` gives `plan` again. Iterations in which nothing can have changed make no plan. */
  | { readonly type: "planned"; readonly snapshot: Snapshot; readonly plan: Plan }
  | ({ readonly type: "worker-started" | "worker-pilled"; readonly reason: string } & AboutWorker)
  | ({
      readonly type: "worker-killed";
      readonly reason: string;
      readonly cause: KillCause;
      readonly lostMs: number;
    } & AboutWorker)
  | ({
      readonly type: "worker-ended";
      readonly ending: WorkerEnding;
      readonly detail?: string | undefined;
    } & AboutWorker)
  /** In a dry run, once for each new plan that has actions, in place of them. */
  | { readonly type: "would-act"; readonly nodes: readonly Node[]; readonly plan: Plan }
  | { readonly type: "error-mode-began" | "error-mode-ended"; readonly pool: string; readonly cause: string }
  /** Once when it arises, and once when it has passed. */
  | { readonly type: "warning" | "warning-cleared"; readonly message: string }
);
