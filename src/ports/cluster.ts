import type { Problem } from "../model/problems.js";
import type { Resources } from "../model/resources.js";
import type { Labels, Node } from "../model/snapshot.js";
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
}

/** What the cluster knows of a pool beyond its `worker.yml`, or why it cannot run it. */
export type PoolFacts =
  | { readonly problem: string }
  | {
      readonly problem?: undefined;
      readonly shape?: Resources | undefined;
      readonly allowedNodes?: readonly string[] | undefined;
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
}

export interface Launch {
  /** Unique and never reused: `a-z`, `0-9` and inner `-`, at most 63 characters. */
  readonly id: string;
  readonly pool: PoolSpec;
  readonly node: string;
  readonly shape: Resources;
  readonly revision: string;
  /** The pool's `env` and the `POOLWRIGHT_*` variables. */
  readonly env: Readonly<Record<string, string>>;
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
   */
  pill(workerId: string): Promise<void>;
  /** Ends a worker at once, in any phase. */
  kill(workerId: string): Promise<void>;
  /** Deletes the job of a worker that has ended, or has reported that it has drained. */
  remove(workerId: string): Promise<void>;
  /** Connections, permissions and pools that it cannot run as written. Changes nothing and never rejects. */
  check(pools: readonly PoolSpec[]): Promise<Problem[]>;
  /** Frees connections. Only the local cluster also ends its workers. */
  close(): Promise<void>;
}
