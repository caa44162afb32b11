import { setTimeout as sleep } from "node:timers/promises";
import type { Settings } from "../../config/settings/settings.js";
import { openCluster } from "../../daemon/cluster.js";
import { newWorkerId, workerEnv } from "../../daemon/worker-launch.js";
import { FailureRecorder } from "../../logs/failure-recorder.js";
import { formatDuration, formatResources } from "../../model/format.js";
import { messageOf } from "../../model/problems.js";
import { fits, minus, sum } from "../../model/resources.js";
import type { Pool, Snapshot } from "../../model/snapshot.js";
import { accepts } from "../../planner/policy/can-host.js";
import { type Cluster, type ClusterWorker, hasEnded, type Launch, launchEnv } from "../../ports/cluster.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import { type DrillServer, startDrillServer } from "./drill-server.js";

const POLL_MS = 200;
const LAUNCH_TIMEOUT_MS = 5 * 60_000;
const CLEAN_UP_TIMEOUT_MS = 30_000;
const MIN_DRAIN_TIMEOUT_MS = 30_000;
/** Where no kill can follow a pill, the cluster ends the worker itself, this long after its time is up. */
const FINAL_PILL_SLACK_MS = 3000;

export interface DrillOptions {
  readonly settings: Settings;
  readonly spec: PoolSpec;
  readonly snapshot: Snapshot;
  /** How long the worker has to drain. */
  readonly drainTimeoutMs?: number | undefined;
  /** Ends the drill early; the worker is still removed. */
  readonly signal: AbortSignal;
  readonly onProgress: (text: string) => void;
}

export interface DrillOutcome {
  readonly drained: boolean;
  readonly message: string;
}

const endingOf = ({ phase, detail }: ClusterWorker): string =>
  detail ?? `it has ${phase === "lost" ? "been lost" : phase}`;

function nodeWithRoom(pool: Pool, { nodes, workers }: Snapshot): string | undefined {
  return nodes.find((node) => {
    const there = workers.filter((worker) => worker.node === node.id);
    const used = sum([node.foreign, ...there.map(({ shape }) => shape)]);
    const hasPlace =
      there.length < (node.maxWorkers ?? Number.POSITIVE_INFINITY) &&
      there.filter((worker) => worker.pool === pool.name).length < (pool.maxPerNode ?? Number.POSITIVE_INFINITY);
    return hasPlace && accepts(node, pool) && fits(pool.shape, minus(node.capacity, used));
  })?.id;
}

/** Under an owner of its own, so that a running daemon takes the worker for another's job and leaves it alone. */
function clusterApart(settings: Settings): Promise<Cluster> {
  return openCluster(settings, { owner: `${settings.cluster.owner.slice(0, 50)}-drill`, isTemporary: true });
}

/** The pool's own workers may run beside the drill's. */
async function freeIndex(settings: Settings, spec: PoolSpec): Promise<number> {
  const cluster = await openCluster(settings, { readOnly: true });
  const { workers } = await cluster.read([spec]).finally(() => cluster.close());
  const held = new Set(workers.filter((one) => one.pool === spec.name && !hasEnded(one)).map(({ index }) => index));
  let index = 0;
  while (held.has(index)) index++;
  return index;
}

class Drill {
  readonly #options: DrillOptions;
  readonly #cluster: Cluster;
  readonly #server: DrillServer;
  readonly #launch: Launch;

  constructor(options: DrillOptions, cluster: Cluster, server: DrillServer, launch: Launch) {
    this.#options = options;
    this.#cluster = cluster;
    this.#server = server;
    this.#launch = launch;
  }

  /** Gives the time that the worker took to drain, or throws what went wrong. */
  async run(): Promise<number> {
    const { spec, settings, onProgress } = this.#options;
    const { id, node } = this.#launch;
    const nodeName = this.#options.snapshot.nodes.find((candidate) => candidate.id === node)?.name ?? node;
    const seen = this.#server.worker;
    await this.#cluster.read([spec]);
    await this.#cluster.start(this.#launch);
    const launched = await this.#until(LAUNCH_TIMEOUT_MS, ({ phase }) => phase === "running");
    if (launched?.phase !== "running") throw new Error(`it did not start: ${launched?.detail ?? "it is not running"}`);

    onProgress(
      `Started ${id} on ${nodeName}. It has up to ${formatDuration(spec.startupMs)}, its startup, to get ready.`,
    );
    const ready = await this.#until(spec.startupMs, () => seen.hasAskedForTask);
    if (ready && hasEnded(ready)) throw new Error(`it ended before its pill: ${endingOf(ready)}`);

    const usualMs = Math.min(settings.tasks.maxDurationMs, Math.max(MIN_DRAIN_TIMEOUT_MS, 3 * spec.taskTimeMs));
    const drainTimeoutMs = this.#options.drainTimeoutMs ?? usualMs;
    const pilledAtMs = performance.now();
    seen.hasPill = true;
    await this.#cluster.pill(id, launched.pillIsFinal ? drainTimeoutMs + FINAL_PILL_SLACK_MS : undefined);
    onProgress(`Sent its pill. It has ${formatDuration(drainTimeoutMs)} to drain.`);
    const last = await this.#until(drainTimeoutMs, () => seen.hasDrained);
    if (seen.hasDrained || last?.phase === "exited") return performance.now() - pilledAtMs;
    const duty = "A worker must catch its pill, finish its task and exit with code 0";
    if (last && hasEnded(last)) throw new Error(`its pill ended it: ${endingOf(last)}. ${duty}`);
    throw new Error(`it still ran ${formatDuration(drainTimeoutMs)} after its pill, and was killed. ${duty}`);
  }

  async cleanUp(): Promise<void> {
    await this.#cluster.kill(this.#launch.id);
    const deadlineMs = performance.now() + CLEAN_UP_TIMEOUT_MS;
    for (let worker = await this.#find(); worker && !hasEnded(worker); worker = await this.#find()) {
      if (performance.now() > deadlineMs) break;
      await sleep(POLL_MS);
    }
    await this.#cluster.remove(this.#launch.id);
  }

  /** The worker as last seen: once it meets the condition or has ended, or when the time is up. */
  async #until(timeoutMs: number, isReached: (worker: ClusterWorker) => boolean): Promise<ClusterWorker | undefined> {
    const deadlineMs = performance.now() + timeoutMs;
    for (;;) {
      if (this.#options.signal.aborted) throw new Error("the drill was interrupted");
      const worker = await this.#find();
      if ((worker && (isReached(worker) || hasEnded(worker))) || performance.now() > deadlineMs) return worker;
      await sleep(POLL_MS);
    }
  }

  async #find(): Promise<ClusterWorker | undefined> {
    const { workers } = await this.#cluster.read([this.#options.spec]);
    return workers.find(({ id }) => id === this.#launch.id);
  }
}

/** Starts one worker of a pool, pills it, says whether it drained, and leaves nothing behind. */
export async function runDrill(options: DrillOptions): Promise<DrillOutcome> {
  const { settings, spec, snapshot, onProgress } = options;
  const failed = (cause: string): DrillOutcome => ({
    drained: false,
    message: `the drill of ${spec.name} failed: ${cause}`,
  });
  const pool = snapshot.pools.find(({ name }) => name === spec.name);
  if (!pool || pool.excluded) return failed(pool?.excluded ?? "the cluster cannot run it");
  const node = nodeWithRoom(pool, snapshot);
  if (node === undefined)
    return failed(`no node that may take another of its workers has ${formatResources(pool.shape)} free`);

  const index = await freeIndex(settings, spec);
  const { cluster } = new FailureRecorder(await clusterApart(settings));
  const server = await startDrillServer(settings, spec);
  const id = newWorkerId(`drill-${spec.name}`);
  const env = launchEnv(spec, index, workerEnv(spec, id, node, server));
  const launch = { id, pool: spec, node, shape: pool.shape, revision: spec.launchRevision, index, env };
  const drill = new Drill(options, cluster, server, launch);
  try {
    const tookMs = await drill.run();
    return { drained: true, message: `A worker of ${spec.name} drained ${formatDuration(tookMs)} after its pill.` };
  } catch (error) {
    return failed(messageOf(error));
  } finally {
    await drill.cleanUp().catch((error) => onProgress(`Remove ${id} by hand: ${messageOf(error)}`));
    await cluster.close();
    await server.close();
  }
}
