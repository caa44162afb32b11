import type { Problem } from "../model/problems.js";
import type { PoolSpec } from "./pool-spec.js";

// Every call is bounded in time by its adapter, and rejects with a message that holds no secret.

export interface Activity {
  /** Tasks that it holds; 0 is evidence that it is idle. */
  readonly tasks: number;
  /** How long the oldest of them has run. */
  readonly busyForMs?: number | undefined;
}

export interface Failures {
  /** Tasks that have failed for good, and are neither retried nor expired. */
  readonly held?: number | undefined;
  /** A running total of failed attempts, which may reset. */
  readonly total?: number | undefined;
  readonly lastCause?: string | undefined;
}

/** A limit that the broker puts on a queue, however many workers it has. */
export interface Cap {
  /** The most tasks that may run at once. */
  readonly tasks?: number | undefined;
  /** The most tasks that may start in a second. */
  readonly perSecond?: number | undefined;
  /** A clause that names the limit, such as `the queue has a single active consumer`. */
  readonly cause: string;
}

export interface QueueFigures {
  readonly kind: "known";
  readonly ready: number;
  /** `null` where the queue hides running tasks. */
  readonly inFlight: number | null;
  /** Running totals, which may reset. */
  readonly published?: number | undefined;
  readonly completed?: number | undefined;
  /** By worker id, for the workers that the queue can see. Nothing is known of a worker that is absent. */
  readonly activity?: ReadonlyMap<string, Activity> | undefined;
  /** Whether `activity` lists every worker that has connected, so that an absent one is still starting. */
  readonly listsAllWorkers?: boolean | undefined;
  /** How old the figures may be. */
  readonly lagMs?: number | undefined;
  /** The backlog should be done within this time. */
  readonly dueInMs?: number | undefined;
  /** How long the oldest ready task has waited. Set only where it is measured. */
  readonly oldestReadyMs?: number | undefined;
  /** Unset where the source hides failures. */
  readonly failures?: Failures | undefined;
  readonly cap?: Cap | undefined;
  /** What is amiss with the queue or its workers now, for `status` and `check`. */
  readonly warnings?: readonly string[] | undefined;
}

export type QueueReading =
  | QueueFigures
  /** The source answered that there is no such queue: evidence that the pool's workers are orphans. */
  | { readonly kind: "missing"; readonly cause: string }
  | { readonly kind: "unknown"; readonly cause: string };

/** How a worker ended. `killed` is by the scaler, and does not use up a task's attempt. */
export type Ending = "exited" | "failed" | "lost" | "killed";

export interface Queues {
  /** By pool name. A rejection, or a pool left out, reads as unknown. */
  read(pools: readonly PoolSpec[]): Promise<ReadonlyMap<string, QueueReading>>;
  /** Whether a killed worker's task is handed out again. */
  redelivers(pool: PoolSpec): boolean;
  /** Lets a source that tracks attempts hand a worker's tasks out again at once. May be repeated. */
  workerEnded?(workerId: string, ending: Ending): Promise<void>;
  /** Connections, permissions, missing queues and risky settings. Changes nothing and never rejects. */
  check(pools: readonly PoolSpec[]): Promise<Problem[]>;
  close(): Promise<void>;
}
