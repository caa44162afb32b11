import type { Problem } from "../model/problems.js";
import type { Resources } from "../model/resources.js";
import type { JobToYieldTo, Labels, Node } from "../model/snapshot.js";
import type { PoolSpec } from "./pool-spec.js";

// Every call is bounded in time by its adapter, and rejects with a message that holds no secret.

/**
 * - `waiting`: asked for, holds nothing yet.
 * - `starting`: holds its room; its process may not exist yet.
 * - `running`: its process exists, or did when its node was last heard from.
 * - `stopping`: killed or deleted, but still holds its room.
 * - `exited` (code 0), `failed` and `lost` (with its node): holds nothing, and stays listed until `remove`.
 */
export type Phase = "waiting" | "starting" | "running" | "stopping" | "exited" | "failed" | "lost";

export function hasEnded({ phase }: { readonly phase: Phase }): boolean {
  return phase === "exited" || phase === "failed" || phase === "lost";
}

/** The revision of an adopted job's instances. No launch has it, so the scaler replaces them as it does outdated workers. */
export const ADOPTED_REVISION = "adopted";

/** A job that bears our owner mark. */
export interface ClusterWorker {
  readonly id: string;
  readonly pool: string;
  readonly node: string;
  readonly phase: Phase;
  readonly shape: Resources;
  /** The `revision` of its launch. */
  readonly revision: string;
  /** Why it waits or failed. */
  readonly detail?: string | undefined;
  /** Wall time of a pill that the cluster has on record. */
  readonly pilledAtMs?: number | undefined;
  /** It cannot be stopped now, like an adopted allocation that is not the next to go. */
  readonly fixed?: boolean | undefined;
  /** The cluster ends it, or has ended it, for a job of higher priority. Once ended it is `lost`, not `failed`. */
  readonly preempted?: boolean | undefined;
  /** It is draining already, and a kill would not free its room. */
  readonly unkillable?: boolean | undefined;
  /** A pill would make it `unkillable`. */
  readonly pillIsFinal?: boolean | undefined;
  /** The `index` of its launch. */
  readonly index?: number | undefined;
}

/** Another owner's job, or one group of it, that the cluster cannot place for lack of room. */
export interface BlockedJob extends JobToYieldTo {
  /** In the cluster's own scale, where higher is more urgent. */
  readonly priority: number;
  /** It runs until it is stopped, unlike a batch job. */
  readonly isService: boolean;
}

/** What the cluster knows of a pool beyond its `worker.yml`, or why it cannot run it. */
export type PoolFacts =
  | { readonly problem: string }
  | {
      readonly problem?: undefined;
      readonly shape?: Resources | undefined;
      readonly allowedNodes?: readonly string[] | undefined;
      /** The most workers that the cluster places on one node, as for a static port. */
      readonly maxPerNode?: number | undefined;
      /** The priority of its workers, where its template decides that. */
      readonly priority?: number | undefined;
      /** The cluster admits no more workers than this, as under a quota. */
      readonly cap?: { readonly workers: number; readonly cause: string } | undefined;
      /** Changes when the pool's template does. */
      readonly revision?: string | undefined;
    };

export interface ClusterState {
  /** Nodes that are down are left out or ineligible. The scaler applies `cluster.nodes` and `cluster.headroom`. */
  readonly nodes: readonly Node[];
  readonly workers: readonly ClusterWorker[];
  /** By pool name. Required for a pool with a template. */
  readonly pools?: ReadonlyMap<string, PoolFacts> | undefined;
  /** The most starts that the cluster accepts now, where it has such a limit. */
  readonly startLimit?: number | undefined;
  /** Unset where the cluster cannot tell. */
  readonly blocked?: readonly BlockedJob[] | undefined;
  /** The priority of workers for which neither their pool nor its template sets one. */
  readonly workerPriority?: number | undefined;
}

export interface Launch {
  /** Unique and never reused: `a-z`, `0-9` and inner `-`, at most 63 characters. */
  readonly id: string;
  readonly pool: PoolSpec;
  readonly node: string;
  readonly shape: Resources;
  readonly revision: string;
  /** The lowest number from 0 that no other worker of the pool holds. The cluster keeps it with the job. */
  readonly index?: number | undefined;
  /** The pool's `env` and the `POOLWRIGHT_*` variables. */
  readonly env: Readonly<Record<string, string>>;
}

/** The `env` of a launch. `daemonEnv` has the variables by which a worker knows itself and its daemon. */
export function launchEnv(pool: PoolSpec, index: number | undefined, daemonEnv: Launch["env"]): Launch["env"] {
  return { ...pool.env, ...daemonEnv, POOLWRIGHT_WORKER_INDEX: String(index) };
}

/** Workers that a pool needs, and that no node has room for. */
export interface UnmetDemand {
  readonly pool: string;
  readonly workers: number;
}

export type OutputStream = "stdout" | "stderr";

export interface LogRequest {
  /** About how much of the end of each stream to give. */
  readonly tailBytes: number;
  /** Goes on with new output until the worker has ended or this is aborted. */
  readonly follow?: AbortSignal | undefined;
  /** Gets pieces that need not be whole lines. A cluster that merges the two streams calls them `stderr`. */
  onOutput(stream: OutputStream, bytes: Uint8Array): void;
}

export interface EndOptions {
  /** 0 also cuts an earlier call short. */
  readonly graceMs?: number | undefined;
  /** Their workers get a pill, but are never killed. */
  readonly sparedPools?: readonly string[] | undefined;
}

/** Runs workers. Every write may be repeated safely, and none touches a job without our owner mark. */
export interface Cluster {
  /**
   * May lag our own writes. Rejects rather than return part of the state, but may leave out node labels that neither
   * a pool nor `nodeLabels`, those of `cluster.nodes`, asks for.
   */
  read(pools: readonly PoolSpec[], nodeLabels?: Labels): Promise<ClusterState>;
  /** Asks for one worker on one node. It is never restarted or moved. */
  start(launch: Launch): Promise<void>;
  /**
   * Rejects when the pill was not delivered. The scaler repeats it until `read` shows it on record, but a process must
   * get only one signal. A job that has not been placed may be withdrawn instead.
   * A cluster that cannot signal does nothing: its workers fetch their pills from the daemon.
   * `limitMs` is given only where the pill is final: the cluster then kills the worker after that time.
   */
  pill(workerId: string, limitMs?: number): Promise<void>;
  /** Ends a worker at once, in any phase. Rejects for one that is `unkillable`. */
  kill(workerId: string): Promise<void>;
  /** Deletes the job of a worker that has ended, or has reported that it has drained. */
  remove(workerId: string): Promise<void>;
  /** The output of a worker that the last `read` listed. One that has not started has none. */
  logs?(workerId: string, request: LogRequest): Promise<void>;
  /** For a cluster that can prompt a node autoscaler. Pools that are not named lack nothing. `headroom` stays free on each node. */
  reportUnmet?(unmet: readonly UnmetDemand[], headroom?: Resources): Promise<void>;
  /** A reload has changed `tasks.max-duration`, which holds for the workers that start from now on. */
  configure?(settings: { readonly maxDurationMs: number }): void;
  /**
   * Only where workers end with the daemon: pills them all, and kills those that outlast the grace.
   * Gives the workers that it has left running.
   */
  endWorkers?(options: EndOptions): Promise<ClusterWorker[]>;
  /** Connections, permissions and pools that it cannot run as written. Changes nothing and never rejects. */
  check(pools: readonly PoolSpec[]): Promise<Problem[]>;
  /** Frees connections. It also calls `endWorkers`, unless that has been done. */
  close(): Promise<void>;
}
