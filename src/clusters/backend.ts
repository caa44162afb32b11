import type { Backend, SettingTable, ValuesOf } from "../config/settings/declaration.js";
import type { Cluster, ClusterWorker } from "../ports/cluster.js";
import type { Leadership } from "../ports/leadership.js";
import type { PoolSpec, Template } from "../ports/pool-spec.js";

/** The keys of `worker.yml` whose meaning depends on the cluster. */
export type ClusterPoolKey = "template" | "driver" | "image" | "priority";

/** What the rest of Poolwright knows of a cluster. Every command loads it, so it imports no client. */
export interface ClusterBackend<Table extends SettingTable = SettingTable> extends Backend<Table> {
  /** As a sentence names it: its own name, or `the local cluster`. */
  readonly title: string;
  /** The keys that it reads, each with its meaning here. */
  readonly poolKeys: Readonly<Partial<Record<ClusterPoolKey, string>>>;
  /** Keys of `worker.yml` that it adds. Their values reach it in `PoolSpec.clusterOptions`. */
  readonly poolOptions?: SettingTable;
  /** Its workers are the daemon's own processes: they reach it on loopback, and no other daemon sees them. */
  readonly runsOnThisMachine?: boolean;
  /** It can hold the lease and the state, so its adapter has `openLeadership`. */
  readonly holdsLeadership?: boolean;
  /** The lines of the example pool from `init` that say what its workers run. */
  readonly starterLaunch: string;
}

export interface ClusterContext<Table extends SettingTable = SettingTable> {
  /** Its own settings, with absolute paths. */
  readonly values: ValuesOf<Table>;
  readonly owner: string;
  readonly stateDir: string;
  /** How long a pill waits. */
  readonly maxDurationMs: number;
  /** Where workers reach the daemon. */
  readonly advertiseUrls: readonly string[];
  /** A daemon may be at work beside us, so nothing is written. */
  readonly readOnly: boolean;
  /** Its workers are for a trial, so nothing of them is kept in `stateDir`. */
  readonly isTemporary: boolean;
}

/** What `adopt` writes into the `worker.yml` of a job that runs by itself. */
export interface Adoption {
  readonly template: Template;
  /** Where a template that names no namespace is looked for. */
  readonly defaultNamespace: string;
  /** The bounds of its scaling policy. */
  readonly min: number | undefined;
  readonly max: number | undefined;
  readonly killSignal: string | undefined;
  /** What changes for the job's program, where `check` cannot see whether that matters. */
  readonly warnings?: readonly string[];
}

export interface ReleaseRequest {
  readonly intervalMs: number;
  /** By name. Without a spec, only the pool's workers are known. */
  readonly pools: ReadonlyMap<string, PoolSpec | undefined>;
  /** Also the workers of pools that are not named. */
  readonly all: boolean;
  /** Called when a pool's progress changes. */
  onProgress(pool: string, text: string): void;
}

/** Hands pools back to the cluster. Running it again goes on where it was. */
export interface PoolRelease {
  /** Those that it would end. Changes nothing. */
  workers(): Promise<ClusterWorker[]>;
  /** Resolves once none of the pools' jobs is left, with how many there were. */
  run(): Promise<number>;
  close(): Promise<void>;
}

/** The part of a back end that talks to its cluster. Opening something connects to nothing yet. */
export interface ClusterAdapter<Table extends SettingTable = SettingTable> {
  open(context: ClusterContext<Table>): Cluster;
  openLeadership?(context: ClusterContext<Table>): Leadership;
  /** Changes nothing. Throws an `InputError` for a job that cannot be adopted. */
  describeAdoption?(context: ClusterContext<Table>, wanted: Template): Promise<Adoption>;
  openRelease?(context: ClusterContext<Table>, request: ReleaseRequest): PoolRelease;
}
