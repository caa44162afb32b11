import pLimit from "p-limit";
import { messageOf } from "../model/problems.js";
import type { Cluster, ClusterState, ClusterWorker } from "../ports/cluster.js";
import type { PoolSpec } from "../ports/pool-spec.js";
import type { FailedWorkers } from "./failed-workers.js";
import { lastWords, NO_OUTPUT, type Output, readOutput } from "./output.js";

const TAIL_BYTES = 16 * 1024;
const PARALLEL_READS = 8;
/** A node that does not answer must not hold an iteration up for longer. */
const READ_TIMEOUT_MS = 5000;
/** A cluster may list a worker some time after it was started. */
const UNLISTED_NOTE_MS = 60_000;

interface Note {
  /** As it was at the launch. */
  readonly env?: PoolSpec["env"];
  readonly stop?: "pill" | "kill";
  readonly lastWords?: string;
}

export interface FailureStorage {
  readonly store: FailedWorkers;
  warn(message: string): void;
}

/**
 * Stands between a cluster and its user. The read that first shows a failed worker also fetches the end of its output,
 * which removing its job would delete, adds the last lines to its `detail`, and stores the rest.
 */
export class FailureRecorder {
  /** To be used in place of the one given. */
  readonly cluster: Cluster;
  readonly #inner: Cluster;
  readonly #storage: FailureStorage | undefined;
  /** By worker id. */
  readonly #notes = new Map<string, Note & { readonly atMs: number }>();
  #lastState: ClusterState | undefined;

  constructor(inner: Cluster, storage?: FailureStorage) {
    this.#inner = inner;
    this.#storage = storage;
    const overrides: Partial<Cluster> = {
      read: async (pools, ...rest) => this.#explained(await inner.read(pools, ...rest), pools),
      start: (launch) => this.#noting(launch.id, { env: launch.pool.env }).start(launch),
      pill: (id, ...rest) => this.#noting(id, { stop: this.#notes.get(id)?.stop ?? "pill" }).pill(id, ...rest),
      kill: (id) => this.#noting(id, { stop: "kill" }).kill(id),
      // Removing a worker that has drained but still lives ends it.
      remove: (id) => this.#noting(id, { stop: "kill" }).remove(id),
    };
    // The port's optional methods must be there exactly where the cluster has them.
    this.cluster = new Proxy(inner, {
      get: (_, name: keyof Cluster) => overrides[name] ?? inner[name]?.bind(inner),
    });
  }

  /** Unset until the first read. */
  get lastState(): ClusterState | undefined {
    return this.#lastState;
  }

  #noting(workerId: string, note: Note): Cluster {
    this.#notes.set(workerId, { ...this.#notes.get(workerId), ...note, atMs: performance.now() });
    return this.#inner;
  }

  #forgetUnlisted(workers: readonly ClusterWorker[]): void {
    const listed = new Set(workers.map(({ id }) => id));
    const oldestMs = performance.now() - UNLISTED_NOTE_MS;
    for (const [id, { atMs }] of this.#notes) if (atMs < oldestMs && !listed.has(id)) this.#notes.delete(id);
  }

  #hasFailed({ id, phase, pilledAtMs }: ClusterWorker): boolean {
    const stop = this.#notes.get(id)?.stop;
    return phase === "failed" ? stop !== "kill" : phase === "exited" && !stop && pilledAtMs === undefined;
  }

  async #explained(state: ClusterState, pools: readonly PoolSpec[]): Promise<ClusterState> {
    this.#lastState = state;
    this.#forgetUnlisted(state.workers);
    const failed = state.workers.filter((worker) => this.#hasFailed(worker));
    if (failed.length === 0) return state;
    const fresh = failed.filter(({ id }) => this.#notes.get(id)?.lastWords === undefined);
    if (fresh.length > 0) await this.#record(fresh, state, pools);
    const workers = state.workers.map((worker) => {
      const words = this.#notes.get(worker.id)?.lastWords;
      return words ? { ...worker, detail: [worker.detail, words].filter(Boolean).join(": ") } : worker;
    });
    return { ...state, workers };
  }

  async #record(failed: readonly ClusterWorker[], { nodes }: ClusterState, pools: readonly PoolSpec[]): Promise<void> {
    const outputs = await this.#outputsOf(failed, pools);
    for (const { id } of failed) this.#noting(id, { lastWords: lastWords(outputs.get(id) ?? NO_OUTPUT) });
    const toRecord = ({ id, node, phase, detail }: ClusterWorker) => {
      const { stdout, stderr, problem } = outputs.get(id) ?? { ...NO_OUTPUT, problem: "there was no time to read it" };
      const how = detail ?? (phase === "failed" ? "it failed" : "it exited without a pill");
      const cause = problem ? `${how}; its output is lost: ${problem}` : how;
      return { id, node: nodes.find((one) => one.id === node)?.name ?? node, atMs: Date.now(), cause, stdout, stderr };
    };
    for (const pool of new Set(failed.map((worker) => worker.pool))) {
      await this.#storage?.store
        .add(pool, failed.filter((worker) => worker.pool === pool).map(toRecord))
        .catch((error) => this.#storage?.warn(`the output of failed workers cannot be kept: ${messageOf(error)}`));
    }
  }

  /** By worker id: those that could be read in time. */
  async #outputsOf(failed: readonly ClusterWorker[], pools: readonly PoolSpec[]): Promise<Map<string, Output>> {
    const outputs = new Map<string, Output>();
    const limit = pLimit(PARALLEL_READS);
    const all = limit.map(failed, async ({ id, pool }) => {
      const env = this.#notes.get(id)?.env ?? pools.find(({ name }) => name === pool)?.env ?? {};
      outputs.set(id, await readOutput(this.#inner, id, { tailBytes: TAIL_BYTES, env }));
    });
    await Promise.race([all, new Promise((resolve) => setTimeout(resolve, READ_TIMEOUT_MS).unref())]);
    limit.clearQueue();
    return outputs;
  }
}
