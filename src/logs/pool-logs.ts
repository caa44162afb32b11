import { setTimeout as sleep } from "node:timers/promises";
import { unknownName } from "../config/parsing/nearest.js";
import { InputError, messageOf } from "../model/problems.js";
import type { Cluster, ClusterWorker, OutputStream } from "../ports/cluster.js";
import type { PoolEntry } from "../ports/pool-spec.js";
import type { FailedWorker, FailedWorkers } from "./failed-workers.js";
import { lineSplitter } from "./line-splitter.js";
import { type Output, readOutput } from "./output.js";
import { withoutSecrets } from "./secrets.js";

const TAIL_BYTES_OF_EACH = 16 * 1024;
const TAIL_BYTES_OF_ONE = 1024 * 1024;
/** Each takes two connections, and Nomad allows 100 from one address. */
const MAX_FOLLOWED = 16;
const POLL_MS = 1000;

export interface LogQuery {
  readonly pool: string;
  readonly worker?: string | undefined;
  readonly failed?: boolean | undefined;
  readonly follow?: boolean | undefined;
}

export type LogEntry =
  | { readonly type: "line"; readonly worker: string; readonly stream: OutputStream; readonly text: string }
  | ({ readonly type: "failure"; readonly worker: string } & Pick<FailedWorker, "node" | "atMs" | "cause">)
  /** For the reader: `problem` where output could not be read, and `note` where there is none. */
  | { readonly type: "note" | "problem"; readonly text: string };

export interface LogSources {
  readonly cluster: Cluster;
  readonly failedWorkers: FailedWorkers;
  pools(): Promise<readonly PoolEntry[]>;
  /** As a read of `cluster` has listed them. */
  workers(): Promise<readonly ClusterWorker[]>;
}

const hasProcess = ({ phase }: ClusterWorker): boolean => phase === "running" || phase === "stopping";

/** One request for a pool's output: that of its workers, or what was kept of those that failed. */
export class PoolLogs {
  readonly #sources: LogSources;
  readonly #query: LogQuery;
  readonly #emit: (entry: LogEntry) => void;
  #env: Readonly<Record<string, string>> = {};

  constructor(sources: LogSources, query: LogQuery, emit: (entry: LogEntry) => void) {
    this.#sources = sources;
    this.#query = query;
    this.#emit = emit;
  }

  /** Bad input is thrown before anything is emitted. `signal` ends a request that follows. */
  async run(signal: AbortSignal): Promise<void> {
    const { pool, worker, failed: wantsFailed, follow } = this.#query;
    const [entries, failed, live] = await Promise.all([this.#sources.pools(), this.#failed(), this.#live()]);
    const names = entries.map(({ name }) => name);
    const isEmpty = failed.length + live.length === 0;
    if (isEmpty && !names.includes(pool)) throw new InputError(unknownName("pool", pool, names));
    if (isEmpty && worker !== undefined) {
      throw new InputError(`${pool} has no worker "${worker}"${wantsFailed ? "" : " that runs or"} that has failed`);
    }
    this.#env = entries.find(({ name }) => name === pool)?.spec?.env ?? {};

    const isGone = worker !== undefined && !live.some(hasProcess) && failed.length > 0;
    if (wantsFailed || isGone) {
      if (failed.length === 0) this.#emit({ type: "note", text: `No worker of ${pool} has failed.` });
      for (const one of failed) this.#emitFailure(one, true);
    } else if (!this.#sources.cluster.logs) {
      throw new InputError("this cluster does not pass its workers' output on; --failed lists the causes of failures");
    } else if (!follow) await this.#emitLive(live, failed.length > 0, signal);
    if (follow && !isGone) await this.#follow(new Set(failed.map(({ id }) => id)), signal);
  }

  async #live(): Promise<ClusterWorker[]> {
    if (this.#query.failed) return [];
    return (await this.#sources.workers()).filter(({ id, pool }) => pool === this.#query.pool && this.#isAsked(id));
  }

  async #failed(): Promise<FailedWorker[]> {
    return (await this.#sources.failedWorkers.of(this.#query.pool)).filter(({ id }) => this.#isAsked(id));
  }

  #isAsked(workerId: string): boolean {
    return (this.#query.worker ?? workerId) === workerId;
  }

  get #tailBytes(): number {
    return this.#query.worker === undefined ? TAIL_BYTES_OF_EACH : TAIL_BYTES_OF_ONE;
  }

  async #emitLive(live: readonly ClusterWorker[], hasFailures: boolean, signal: AbortSignal): Promise<void> {
    if (live.length === 0) {
      const hint = hasFailures ? " Some have failed: see --failed." : "";
      this.#emit({ type: "note", text: `${this.#query.pool} has no workers.${hint}` });
    }
    for (const { id } of live) {
      if (signal.aborted) return;
      const output = await readOutput(this.#sources.cluster, id, { tailBytes: this.#tailBytes, env: this.#env });
      this.#emitOutput(id, output);
      if (output.problem) this.#emit({ type: "problem", text: `${id}: ${output.problem}` });
    }
  }

  #emitFailure({ id, node, atMs, cause, ...output }: FailedWorker, withOutput: boolean): void {
    this.#emit({ type: "failure", worker: id, node, atMs, cause });
    if (withOutput) this.#emitOutput(id, output);
  }

  #emitOutput(worker: string, output: Output): void {
    for (const stream of ["stdout", "stderr"] as const) {
      const lines = output[stream].split(/\r?\n/);
      if (lines.at(-1) === "") lines.pop();
      for (const text of lines) this.#emit({ type: "line", worker, stream, text });
    }
  }

  /** Takes up workers as they start. One that fails before it is taken up is shown from what was kept of it. */
  async #follow(toldFailures: Set<string>, signal: AbortSignal): Promise<void> {
    const streams = new Map<string, AbortController>();
    const followed = new Set<string>();
    let hasToldOfLimit = false;
    try {
      while (!signal.aborted) {
        const live = (await this.#live()).filter(hasProcess).map(({ id }) => id);
        const ended = [...streams].filter(([id]) => !live.includes(id));
        for (const id of live.filter((one) => !followed.has(one))) {
          if (streams.size < MAX_FOLLOWED) {
            followed.add(id);
            streams.set(id, this.#stream(id));
          } else if (!hasToldOfLimit) {
            hasToldOfLimit = true;
            this.#emit({
              type: "note",
              text: `Only ${MAX_FOLLOWED} workers are followed; name another with --worker.`,
            });
          }
        }
        // The pause also lets the last output of those that have ended arrive.
        await sleep(POLL_MS, undefined, { signal }).catch(() => {});
        for (const [id, stream] of ended) if (streams.delete(id)) stream.abort();
        for (const one of (await this.#failed()).filter(({ id }) => !toldFailures.has(id))) {
          toldFailures.add(one.id);
          this.#emitFailure(one, !followed.has(one.id));
        }
        if (this.#query.worker !== undefined && ended.length > 0) return;
      }
    } finally {
      for (const stream of streams.values()) stream.abort();
    }
  }

  #stream(worker: string): AbortController {
    const abort = new AbortController();
    const splitterOf = (stream: OutputStream) =>
      lineSplitter((line) => this.#emit({ type: "line", worker, stream, text: withoutSecrets(line, this.#env) }));
    const splitters = { stdout: splitterOf("stdout"), stderr: splitterOf("stderr") };
    const onOutput = (stream: OutputStream, bytes: Uint8Array): void => splitters[stream].write(bytes);
    void this.#sources.cluster
      .logs?.(worker, { tailBytes: this.#tailBytes, follow: abort.signal, onOutput })
      .catch((error) => this.#emit({ type: "problem", text: `${worker}: ${messageOf(error)}` }));
    abort.signal.addEventListener("abort", () => {
      for (const splitter of Object.values(splitters)) splitter.end();
    });
    return abort;
  }
}
