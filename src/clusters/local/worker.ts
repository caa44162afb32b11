import { spawn } from "node:child_process";
import { once } from "node:events";
import { messageOf } from "../../model/problems.js";
import type { ClusterWorker, Launch } from "../../ports/cluster.js";
import { workerEnvironment } from "./environment.js";
import type { Logs } from "./logs.js";
import { hasVariable, killFamily, listProcesses, type ProcessEntry, sendSignal } from "./processes.js";
import type { Records, WorkerRecord } from "./records.js";

/**
 * The shell becomes the worker, under the same pid, once the daemon has stored that pid and sent a line.
 * If the daemon dies first, the shell reads the end of its input and exits: no worker runs unrecorded.
 */
const GATE = 'read -r _ && exec "$@" </dev/null';
/** Linux derives a start time from its boot time, which wavers. */
const BIRTH_TOLERANCE_MS = 2000;

export interface WorkerFiles {
  readonly logs: Logs;
  readonly binFolder: string;
  /** Unset where nothing is to be written. */
  readonly records: Records | undefined;
}

/** One worker's process: our own child, or one that an earlier daemon started. */
export class LocalWorker {
  readonly #record: WorkerRecord;
  readonly #files: WorkerFiles;
  /** An earlier daemon started it, so it is not our child. */
  readonly isAdopted: boolean;

  constructor(record: WorkerRecord, files: WorkerFiles, { isAdopted } = { isAdopted: true }) {
    this.#record = record;
    this.#files = files;
    this.isAdopted = isAdopted;
  }

  static async start(launch: Launch, files: WorkerFiles): Promise<LocalWorker> {
    const { id, pool, node, shape, revision, index, env } = launch;
    const child = files.logs.opened(id, (output) =>
      spawn("/bin/sh", ["-c", GATE, "poolwright", ...(pool.command ?? [])], {
        cwd: pool.folder,
        env: workerEnvironment(env, files.binFolder),
        stdio: ["pipe", ...output],
        // A session of its own: a terminal's Ctrl-C misses it, and its process group can be killed.
        detached: true,
      }),
    );
    const { pid, stdin } = child;
    if (pid === undefined) {
      const [error] = await once(child, "error");
      throw new Error(`cannot start a process in ${pool.folder}: ${messageOf(error)}`);
    }
    const record: WorkerRecord = {
      id,
      pool: pool.name,
      node,
      shape,
      revision,
      index,
      pillSignal: pool.pillSignal,
      pid,
      phase: "running",
    };
    const worker = new LocalWorker(record, files, { isAdopted: false });
    child.once("exit", (code, signal) => worker.#exited(code, signal)).unref();
    stdin?.on("error", () => {});
    try {
      // Without `ps` a worker still runs, but cannot be adopted; `check` says so.
      if (files.records) record.bornAtMs = (await listProcesses(pid).catch(() => []))[0]?.bornAtMs;
      files.records?.save(record);
      stdin?.write("\n");
    } finally {
      stdin?.end();
    }
    return worker;
  }

  get isLive(): boolean {
    return this.#record.phase === "running" || this.#record.phase === "stopping";
  }

  describe(): ClusterWorker {
    const { id, pool, node, phase, shape, revision, index, detail, pilledAtMs } = this.#record;
    return { id, pool, node, phase, shape, revision, index, detail, pilledAtMs };
  }

  /**
   * Notices the end of an adopted worker. `justSeen` says that it lived a moment ago, so that a process group
   * with its number, and without a leader, can only hold what it has left behind.
   */
  async noticeEnd(processes: readonly ProcessEntry[], justSeen: boolean): Promise<void> {
    const { pid, pilledAtMs, phase } = this.#record;
    const found = processes.find((entry) => entry.pid === pid);
    if (found?.groupId === pid && (await this.#isOwnProcess(found))) return;
    if (justSeen && !found) sendSignal(-pid, "SIGKILL");
    if (phase === "stopping") this.#end("failed", "was killed");
    else if (pilledAtMs !== undefined) this.#end("exited");
    else this.#end("lost", "ended with an unknown exit code, because an earlier daemon started it");
  }

  /** Only once: many programs take a second signal as the order to drop their task. */
  pill(): void {
    if (this.#record.phase !== "running" || this.#record.pilledAtMs !== undefined) return;
    sendSignal(this.#record.pid, this.#record.pillSignal);
    this.#update({ pilledAtMs: Date.now() });
  }

  async kill(): Promise<void> {
    if (!this.isLive) return;
    this.#update({ phase: "stopping" });
    await killFamily(this.#record.pid);
  }

  /** So that the next daemon hands out its task again, and does not blame its pool. */
  markLost(): void {
    this.#update({ phase: "lost", detail: "was ended when the daemon stopped" });
  }

  async #isOwnProcess({ pid, bornAtMs }: ProcessEntry): Promise<boolean> {
    if (Math.abs(bornAtMs - (this.#record.bornAtMs ?? 0)) <= BIRTH_TOLERANCE_MS) return true;
    // Either the pid was reused, or the clock was set, which on Linux moves every start time.
    if (!(await hasVariable(pid, "POOLWRIGHT_WORKER_ID", this.#record.id))) return false;
    this.#update({ bornAtMs });
    return true;
  }

  #exited(code: number | null, signal: string | null): void {
    sendSignal(-this.#record.pid, "SIGKILL");
    if (code === 0) this.#end("exited");
    else this.#end("failed", signal ? `was ended by ${signal}` : `exited with code ${code}`);
  }

  #end(phase: WorkerRecord["phase"], detail?: string): void {
    this.#update({ phase, detail });
  }

  #update(change: Partial<WorkerRecord>): void {
    Object.assign(this.#record, change);
    try {
      this.#files.records?.save(this.#record);
    } catch {
      // A full disk must not keep a worker from being stopped. The record from its start is enough to adopt it.
    }
  }
}
