import type { Resources } from "../../src/model/resources.js";
import type { Node } from "../../src/model/snapshot.js";
import type { PoolSpec } from "../../src/ports/pool-spec.js";
import type { ScalerSettings } from "../../src/scaler/settings.js";

export const LONGEST_TASK_MS = 3 * 60_000;

/** `startupMs` is the true start-up time. */
export interface FaultPool extends PoolSpec {
  readonly shape: Resources;
  /** False where the queue does not hand a killed worker's task out again. */
  readonly redelivers?: boolean | undefined;
  /** Its first queue lets only this many tasks run at once. */
  readonly cap?: number | undefined;
}

/** How much a queue tells: everything, all but what each worker does, no counters either, or only ready tasks. */
export const QUEUE_VIEWS = ["activity", "counts", "no-counters", "ready-only"] as const;

/**
 * Pills are signals that the cluster records, signals that it does not, or fetched from the daemon. A `final` one is
 * the deletion of a Kubernetes pod: the worker cannot be killed after it, and ends when the pill's limit does.
 */
export const PILL_WAYS = ["recorded", "signal", "fetch", "final"] as const;

export interface Setup {
  readonly seed: number;
  readonly nodes: readonly Node[];
  readonly pools: readonly FaultPool[];
  readonly settings: ScalerSettings;
  /** The default is the shipped task service. */
  readonly source?: "task-service" | "broker" | undefined;
  /** How often a task is handed out before it is given up. The default is as good as for ever. */
  readonly maxAttempts?: number | undefined;
  readonly view: (typeof QUEUE_VIEWS)[number];
  readonly pills: (typeof PILL_WAYS)[number];
  /** Slow tasks get rival attempts. */
  readonly speculates: boolean;
  /** The back ends tell the truth and nothing breaks, so waste is judged as well as safety. */
  readonly isCalm?: boolean | undefined;
  readonly daemons: number;
  /** The world moves in steps of this length. */
  readonly tickMs: number;
}

export function showsFailures({ view }: Setup): boolean {
  return view === "activity" || view === "counts";
}

/** Each fault that comes by chance, with its highest chance for one call, worker or tick. */
export const WORST_CHANCES = {
  staleReads: 1,
  partialReads: 0.5,
  contradictoryReads: 1,
  nonsenseFigures: 0.5,
  counterResets: 0.2,
  clusterErrors: 1,
  queueErrors: 1,
  queuesVanish: 1,
  poolsUnreadable: 1,
  poolsVanish: 1,
  writeErrors: 1,
  lostReplies: 1,
  lateWrites: 1,
  timeouts: 0.3,
  lostPills: 1,
  ignoredPills: 0.5,
  crashes: 0.005,
  storeErrors: 1,
  storeLostReplies: 1,
  leaseErrors: 1,
  daemonDeaths: 0.1,
  daemonFreezes: 0.05,
} as const;

export type Chances = Record<keyof typeof WORST_CHANCES, number>;

export function noFaults(): Chances {
  return Object.fromEntries(Object.keys(WORST_CHANCES).map((fault) => [fault, 0])) as Chances;
}
