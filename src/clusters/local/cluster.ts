import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { availableParallelism, tmpdir, totalmem } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { messageOf, type Problem } from "../../model/problems.js";
import { NO_RESOURCES } from "../../model/resources.js";
import type { Node } from "../../model/snapshot.js";
import type { Cluster, ClusterState, ClusterWorker, EndOptions, Launch, LogRequest } from "../../ports/cluster.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import { failure, poolProblems, warning } from "../problems.js";
import { checkPool, unsupported } from "./check.js";
import { linkOwnPrograms } from "./environment.js";
import { Logs } from "./logs.js";
import type { LocalNode } from "./nodes.js";
import { listProcesses } from "./processes.js";
import { Records } from "./records.js";
import { LocalWorker, type WorkerFiles } from "./worker.js";

const DEFAULT_CLOSE_GRACE_MS = 10_000;
const KILL_WAIT_MS = 5000;
const CLOSE_POLL_MS = 50;

export interface LocalClusterOptions {
  /** Holds the workers' records and output. Without it nothing can be adopted, and output goes at `close`. */
  readonly stateDir?: string | undefined;
  /** Default: this machine, as the node `local`. */
  readonly nodes?: readonly LocalNode[] | undefined;
  /** Lists another process's workers, and never writes or signals. */
  readonly readOnly?: boolean | undefined;
  /** How long `endWorkers` lets workers finish their tasks. */
  readonly closeGraceMs?: number | undefined;
}

/** Runs workers as processes on this machine. It touches nothing before its first `read` or write. */
export class LocalCluster implements Cluster {
  readonly #options: LocalClusterOptions;
  readonly #nodes: readonly Node[];
  readonly #folder: string;
  readonly #records: Records;
  readonly #files: WorkerFiles;
  /** One operation at a time, so that none meets a worker that is half started. */
  readonly #inTurn = pLimit(1);
  #workers = new Map<string, LocalWorker>();
  #isOpen = false;
  #isClosing = false;

  constructor(options: LocalClusterOptions = {}) {
    const { stateDir, nodes, readOnly } = options;
    this.#options = options;
    this.#nodes = nodes?.length ? nodes.map(asNode) : [thisMachine()];
    this.#folder = resolve(stateDir ?? join(tmpdir(), `poolwright-${randomUUID()}`));
    this.#records = new Records(join(this.#folder, "workers"));
    this.#files = {
      logs: new Logs(join(this.#folder, "logs")),
      binFolder: join(this.#folder, "bin"),
      records: stateDir === undefined || readOnly ? undefined : this.#records,
    };
  }

  read(pools: readonly PoolSpec[]): Promise<ClusterState> {
    return this.#inTurn(async () => {
      await this.#refresh();
      if (!this.#options.readOnly) for (const id of this.#workers.keys()) this.#files.logs.trim(id);
      const workers = Array.from(this.#workers.values(), (worker) => worker.describe());
      return { nodes: this.#nodes, workers, pools: poolProblems(pools, unsupported) };
    });
  }

  start(launch: Launch): Promise<void> {
    return this.#write(launch.id, async (existing) => {
      if (existing) return;
      if (this.#isClosing) throw new Error("the local cluster is closing");
      this.#workers.set(launch.id, await LocalWorker.start(launch, this.#files));
    });
  }

  pill(workerId: string): Promise<void> {
    return this.#write(workerId, async (worker) => worker?.pill());
  }

  kill(workerId: string): Promise<void> {
    return this.#write(workerId, async (worker) => worker?.kill());
  }

  remove(workerId: string): Promise<void> {
    // One that has drained but still lives is listed until it has ended, and then removed again.
    return this.#write(workerId, async (worker) => (worker?.isLive ? worker.kill() : worker && this.#forget(workerId)));
  }

  async logs(workerId: string, request: LogRequest): Promise<void> {
    if (!this.#workers.has(workerId)) return;
    await this.#files.logs.read(workerId, request, () => this.#workers.get(workerId)?.isLive ?? false);
  }

  async check(pools: readonly PoolSpec[]): Promise<Problem[]> {
    const problems = pools.flatMap(checkPool);
    try {
      for (const file of this.#records.load().damaged) {
        problems.push(warning(`${file} is damaged: end its worker if it runs, and delete it`));
      }
    } catch (error) {
      problems.push(failure(messageOf(error)));
    }
    await listProcesses(process.pid).catch((error: unknown) => {
      problems.push(warning(`a restarted daemon cannot adopt workers: ${messageOf(error)}`));
    });
    return problems;
  }

  /** Workers of `sparedPools` are left to finish, or to be adopted. */
  async endWorkers({
    graceMs = this.#options.closeGraceMs ?? DEFAULT_CLOSE_GRACE_MS,
    sparedPools = [],
  }: EndOptions = {}): Promise<ClusterWorker[]> {
    this.#isClosing = true;
    const live = await this.#inTurn(() => (this.#isOpen ? [...this.#workers].filter(([, w]) => w.isLive) : []));
    await Promise.allSettled(live.map(([id]) => this.pill(id)));
    await this.#waitForEnds(live, graceMs);
    const doomed = live.filter(([, worker]) => !sparedPools.includes(worker.describe().pool));
    await Promise.allSettled(doomed.map(([id]) => this.kill(id)));
    await this.#waitForEnds(doomed, KILL_WAIT_MS);
    for (const [id, worker] of live) {
      if (worker.describe().phase === "exited") this.#forget(id);
      else if (!worker.isLive) worker.markLost();
    }
    return live.map(([, worker]) => worker.describe()).filter(({ phase }) => phase === "running");
  }

  async close(): Promise<void> {
    if (!this.#isClosing) await this.endWorkers();
    if (this.#options.stateDir === undefined) rmSync(this.#folder, { recursive: true, force: true });
  }

  async #waitForEnds(workers: readonly [string, LocalWorker][], timeoutMs: number): Promise<void> {
    const deadlineMs = performance.now() + timeoutMs;
    while (workers.some(([, worker]) => worker.isLive) && performance.now() < deadlineMs) {
      await sleep(CLOSE_POLL_MS);
      // Our own children must still be ended when `ps` fails.
      await this.#inTurn(() => this.#refresh()).catch(() => {});
    }
  }

  #write(workerId: string, act: (worker: LocalWorker | undefined) => Promise<unknown>): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#options.readOnly) throw new Error("the local cluster is open for reading only");
      // An adopted worker's pid may have passed to another process since we last looked.
      if (!this.#isOpen || this.#workers.get(workerId)?.isAdopted) await this.#refresh();
      await act(this.#workers.get(workerId));
    });
  }

  /** A writer loads the records once, and a reader every time. Both then look for the adopted workers. */
  async #refresh(): Promise<void> {
    const wasOpen = this.#isOpen;
    if (!wasOpen)
      this.#workers = new Map(this.#records.load().records.map((r) => [r.id, new LocalWorker(r, this.#files)]));
    const adopted = [...this.#workers.values()].filter((worker) => worker.isAdopted && worker.isLive);
    const processes = adopted.length > 0 ? await listProcesses() : [];
    for (const worker of adopted) await worker.noticeEnd(processes, wasOpen);
    if (wasOpen || this.#options.readOnly) return;
    linkOwnPrograms(this.#files.binFolder);
    this.#isOpen = true;
  }

  #forget(workerId: string): void {
    this.#records.delete(workerId);
    this.#workers.delete(workerId);
    this.#files.logs.retire(workerId, (id) => this.#workers.has(id));
  }
}

/** The daemon runs on it, so it can never be switched off. */
function thisMachine(): Node {
  const bytes = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  const capacity = { cpu: availableParallelism(), memoryMb: Math.floor(bytes / 2 ** 20), gpu: 0 };
  return { ...asNode({ id: "local", capacity }), hasOtherJobs: true };
}

function asNode({ id, capacity, labels = {} }: LocalNode): Node {
  return { id, capacity, labels, foreign: NO_RESOURCES, eligible: true, draining: false };
}
