import type { Problem } from "../model/problems.js";
import type { PoolSpec } from "./pool-spec.js";

// Every call is bounded in time by its adapter, and rejects with a message that holds no secret.

export interface Activity {
  /** Tasks that it holds; 0 is evidence that it is idle. */
  readonly tasks: number;
  /** How long the oldest of them has run. */
  readonly busyForMs?: number | undefined;
  /** Running totals of this worker's own attempts, where the source keeps them. */
  readonly completed?: number | undefined;
  readonly failed?: number | undefined;
}

export interface Failures {
  /** Tasks that have failed for good, and are neither retried nor expired. */
  readonly held?: number | undefined;
  /** A running total of failed attempts, which may reset. */
  readonly total?: number | undefined;
  readonly lastCause?: string | undefined;
  /** How often a task that ends its worker is handed out before it is given up. Unset if never, or unknown. */
  readonly maxAttempts?: number | undefined;
  /** A sentence that names the broker's setting which removes such a task. */
  readonly advice?: string | undefined;
  /**
   * The source follows each attempt itself: its totals do not lag, only successes are `completed`, and a dead worker's
   * tasks stay in `activity` until `workerEnded`.
   */
  readonly exact?: boolean | undefined;
}

/** A limit that the broker puts on a queue, however many workers it has. Without figures, its size is not shown. */
export interface Cap {
  /** The most tasks that may run at once. */
  readonly tasks?: number | undefined;
  /** The most workers that can get tasks, whatever their concurrency. */
  readonly workers?: number | undefined;
  /** The most tasks that may start in a second. */
  readonly perSecond?: number | undefined;
  /** Tasks of the pool's other queues, which may run beside these. */
  readonly besides?: number | undefined;
  /** A clause that names the limit, such as `the queue has a single active consumer`. */
  readonly cause: string;
}

export interface QueueFigures {
  readonly kind: "known";
  readonly ready: number;
  /** `null` where the queue hides running tasks. */
  readonly inFlight: number | null;
  /** Tasks that consumers hold and do not run, being prefetched or abandoned. `inFlight`, if known, includes them. */
  readonly withheld?: number | undefined;
  /** One worker must stay even without tasks, as to hold those that are scheduled for later. */
  readonly needsOneWorker?: boolean | undefined;
  /** How many workers are connected to the queue, whether or not it can name them. */
  readonly consumers?: number | undefined;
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
  /** The source counts failures, but cannot now. */
  readonly failuresAreUnknown?: boolean | undefined;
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

export interface FailedTask {
  readonly id: string;
  /** Its start. */
  readonly payload: string;
  readonly cause?: string | undefined;
  readonly attempts?: number | undefined;
  readonly failedAtMs?: number | undefined;
}

export interface FailedTasks {
  /** All of them, of which `tasks` may be a part. */
  readonly count: number;
  readonly tasks: readonly FailedTask[];
  /** A sentence on what the list leaves out. */
  readonly note?: string | undefined;
}

/** The daemon's own task service, or a view of its store. */
export interface TaskSource {
  /** In the order of the names. */
  figures(queues: readonly string[]): Promise<QueueFigures[]>;
  workerEnded?(workerId: string, ending: Ending): Promise<void>;
  failedTasks?(queue: string, limit: number): Promise<FailedTasks>;
  /** Gives how many were reopened. */
  retryFailed?(queue: string): Promise<number>;
}

/** A pool's workers, by the pool's name. */
export type Staffing = ReadonlyMap<string, Staff>;

export interface Staff {
  /** The ids of those whose process may exist. */
  readonly workers: readonly string[];
  /** None of them is older than this. Unset where that is not known. */
  readonly oldestMs?: number | undefined;
  /** It cannot get a worker now, so other pools must not leave a shared queue's tasks to it. */
  readonly isStuck: boolean;
}

export interface Queues {
  /**
   * By pool name. A rejection, or a pool left out, reads as unknown. `staffing` tells whose tasks are in flight,
   * and how to divide a queue that pools share.
   */
  read(
    pools: readonly PoolSpec[],
    staffing?: () => Promise<Staffing | undefined>,
  ): Promise<ReadonlyMap<string, QueueReading>>;
  /** Whether a killed worker's task is handed out again. */
  redelivers(pool: PoolSpec): boolean;
  /** Equal for pools whose queues are in the same broker. It may hold a secret. Without it there is one broker. */
  brokerOf?(pool: PoolSpec): string;
  /** Lets a source that tracks attempts hand a worker's tasks out again at once. May be repeated. */
  workerEnded?(workerId: string, ending: Ending): Promise<void>;
  /** Connections, permissions, missing queues and risky settings. Changes nothing and never rejects. */
  check(pools: readonly PoolSpec[]): Promise<Problem[]>;
  close(): Promise<void>;
}
