import { isDeepStrictEqual } from "node:util";
import type { Node, Pool, Snapshot } from "../model/snapshot.js";
import { launchedWorkers } from "../model/worker-counts.js";
import type { QueueReading } from "../ports/queues.js";
import type { PoolStatus, Status } from "../scaler/api.js";
import type { ScalerSettings } from "../scaler/settings.js";
import type { Log } from "./log.js";

/** More pools are sampled less often, so that a day takes about the same room however many there are. */
const SAMPLE_MS_PER_POOL = 200;
const MIN_SAMPLE_MS = 900;
/** Other jobs come and go all the time; their use of the nodes is noted only this often. */
const FOREIGN_USE_MS = 15 * 60_000;

/** One reading of one pool. Counters are kept as read, so they bridge the time that a daemon was down. */
export interface PoolSample
  extends Pick<PoolStatus, "name" | "ready" | "inFlight" | "target" | "publishRate" | "consumeRate"> {
  readonly published?: number | undefined;
  readonly completed?: number | undefined;
  readonly lagMs?: number | undefined;
  readonly oldestWaitMs?: number | undefined;
  /** Those that hold room. */
  readonly workers: number;
  /** Those of them that are known to be still starting. */
  readonly starting: number;
  readonly taskTimeMs: number;
  readonly startupMs: number;
}

export type Sample = readonly PoolSample[];

export type PoolSetup = Pick<
  Pool,
  | "name"
  | "shape"
  | "nodeLabels"
  | "allowedNodes"
  | "concurrency"
  | "min"
  | "max"
  | "maxPerNode"
  | "weight"
  | "maxWaitMs"
  | "spare"
  | "team"
  | "interruptible"
> &
  Partial<PoolDefinition>;

/** What a pool's `worker.yml` says, where a snapshot says nothing or something else. */
export interface PoolDefinition {
  /** A snapshot's is lowered while a release is on trial. */
  readonly max: number;
  /** In order of priority. Two pools have the same name here only for the same queue of the same broker. */
  readonly queues: readonly string[];
}

/** What seldom changes. It is in force until the next one. */
export interface Setup {
  readonly nodes: readonly Node[];
  readonly pools: readonly PoolSetup[];
  readonly settings: ScalerSettings;
}

export interface Observation {
  readonly atMs: number;
  readonly readings: ReadonlyMap<string, QueueReading>;
  readonly snapshot: Snapshot;
  /** By pool. */
  readonly definitions: ReadonlyMap<string, PoolDefinition>;
  readonly status: Status;
  readonly settings: ScalerSettings;
}

/** The least time between samples. */
export function sampleEveryMs(pools: number): number {
  return Math.max(MIN_SAMPLE_MS, pools * SAMPLE_MS_PER_POOL);
}

/** Keeps the load that the scaler sees, for the dashboard's charts and for `record`. */
export class HistoryWriter {
  readonly #samples: Log<Sample>;
  readonly #setups: Log<Setup>;
  #sampled = { atMs: Number.NEGATIVE_INFINITY, pools: 0 };
  #kept: { readonly atMs: number; readonly setup: Setup } | undefined;

  constructor(samples: Log<Sample>, setups: Log<Setup>) {
    this.#samples = samples;
    this.#setups = setups;
  }

  isDue(atMs: number): boolean {
    // The clock may have been set back, and sampling must not stop until it has caught up.
    return Math.abs(atMs - this.#sampled.atMs) >= sampleEveryMs(this.#sampled.pools);
  }

  observe({ atMs, readings, snapshot, definitions, status, settings }: Observation): void {
    this.#sampled = { atMs, pools: status.pools.length };
    const pools = snapshot.pools.map((pool) => ({ ...poolSetup(pool), ...definitions.get(pool.name) }));
    const setup: Setup = { nodes: snapshot.nodes, pools, settings };
    const kept = this.#kept;
    const comparable = kept && Math.abs(atMs - kept.atMs) < FOREIGN_USE_MS ? withoutForeignUse : (all: Setup) => all;
    if (!kept || !isDeepStrictEqual(comparable(setup), comparable(kept.setup))) {
      this.#setups.append(atMs, setup);
      this.#kept = { atMs, setup };
    }
    const sample = status.pools.map((pool) => poolSample(pool, readings.get(pool.name)));
    this.#samples.append(atMs, sample);
  }
}

function withoutForeignUse(setup: Setup): unknown {
  const unused = { foreign: undefined, overhead: undefined, hasOtherJobs: undefined };
  return { ...setup, nodes: setup.nodes.map((node) => ({ ...node, ...unused })) };
}

function poolSetup(pool: Pool): PoolSetup {
  const { name, shape, nodeLabels, allowedNodes, concurrency, min, max, maxPerNode, weight, interruptible } = pool;
  const claims = { maxWaitMs: pool.maxWaitMs, spare: pool.spare, team: pool.team };
  return { name, shape, nodeLabels, allowedNodes, concurrency, min, max, maxPerNode, weight, interruptible, ...claims };
}

function poolSample(pool: PoolStatus, reading: QueueReading | undefined): PoolSample {
  const figures = reading?.kind === "known" ? reading : undefined;
  return {
    name: pool.name,
    ready: figures?.ready ?? null,
    inFlight: figures?.inFlight ?? null,
    published: figures?.published,
    completed: figures?.completed,
    lagMs: figures?.lagMs,
    oldestWaitMs: pool.oldestWaitMs ?? undefined,
    workers: launchedWorkers(pool.workers),
    starting: pool.workers.starting,
    target: pool.target,
    publishRate: Number(pool.publishRate.toPrecision(3)),
    consumeRate: Number(pool.consumeRate.toPrecision(3)),
    taskTimeMs: Math.round(pool.taskTimeMs),
    startupMs: Math.round(pool.startupMs),
  };
}
