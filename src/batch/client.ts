import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { HttpError, type Reply, type RequestOptions } from "../http/client.js";
import { InputError } from "../model/problems.js";
import type { RuleChoices } from "../tasks/batches/submit.js";
import type { BatchProgress, BatchStatus } from "../tasks/rules/status.js";
import { inputStream } from "./input-file.js";
import { writeOutput } from "./output-file.js";

const POLL_MS = 250;
const UPLOAD_TIMEOUT_MS = 3_600_000;

/** A way to the leading daemon, which rejects with an `InputError` for what the daemon refuses. */
export interface DaemonConnection {
  request(method: string, path: string, options?: RequestOptions): Promise<Reply>;
  close(): void;
}

/** Give one of `input`, `range` and `after`. */
export interface SubmitOptions extends RuleChoices {
  readonly pool: string;
  /** One of the pool's queues, if not its first. */
  readonly queue?: string | undefined;
  /** Stands for the batch's id in later calls, until a newer batch takes it. */
  readonly name?: string | undefined;
  /** Submitting the same key again gives the first batch, so a submission can be repeated safely. */
  readonly key?: string | undefined;
  /** Lines: a path, `-` for standard input, or a stream. */
  readonly input?: string | Readable | undefined;
  /** Numbers, one a line, as in `1..2000000`. */
  readonly range?: string | undefined;
  /** The batch whose results are the input, package by package. */
  readonly after?: string | undefined;
  /** With `after`: one package that holds all of its results. */
  readonly allAtOnce?: boolean | undefined;
  readonly header?: boolean | undefined;
  /** With `header`: false makes every line feed end a record. */
  readonly quotes?: boolean | undefined;
  readonly packageSize?: number | undefined;
  readonly finishByMs?: number | undefined;
}

export interface WaitOptions {
  readonly onProgress?: ((progress: BatchProgress) => void) | undefined;
  /** Told when the daemon stops answering. The wait goes on, because a restart or a standby resumes the batch. */
  readonly onOutage?: ((message: string) => void) | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface ResultOptions {
  /** Take the results of a batch that has failed, without its failed packages. */
  readonly allowFailed?: boolean | undefined;
}

const pathOf = (batch: string): string => `/v1/batches/${encodeURIComponent(batch)}`;

const isOutage = (error: unknown): error is HttpError => error instanceof HttpError && (error.status ?? 500) >= 500;

/** Batches on a running daemon. A batch is named by its id or its name. */
export class BatchClient {
  readonly #daemon: DaemonConnection;

  constructor(daemon: DaemonConnection) {
    this.#daemon = daemon;
  }

  /** Resolves once the daemon has stored the whole input. */
  async submit({ input, ...query }: SubmitOptions): Promise<BatchStatus> {
    if ([input, query.range, query.after].filter((source) => source !== undefined).length !== 1) {
      throw new InputError("give one of an input, a range and an earlier batch");
    }
    const body = typeof input === "string" ? await inputStream(input) : input;
    try {
      return await this.#call("POST", "/v1/batches", {
        query,
        body,
        headers: { "content-type": "application/octet-stream" },
        timeoutMs: UPLOAD_TIMEOUT_MS,
      });
    } finally {
      body?.destroy();
    }
  }

  /** Newest first. */
  async list(): Promise<BatchProgress[]> {
    return (await this.#call<{ batches: BatchProgress[] }>("GET", "/v1/batches")).batches;
  }

  status(batch: string): Promise<BatchStatus> {
    return this.#call("GET", pathOf(batch));
  }

  /** Resolves when the batch is done, has failed or is cancelled. */
  async wait(batch: string, { onProgress, onOutage, signal }: WaitOptions = {}): Promise<BatchStatus> {
    for (let [name, wasAway] = [batch, false]; ; await sleep(POLL_MS, undefined, { signal })) {
      try {
        const status = await this.status(name);
        if (status.state !== "running" && status.state !== "receiving") return status;
        [name, wasAway] = [status.id, false];
        onProgress?.(status);
      } catch (error) {
        if (!isOutage(error)) throw error;
        if (!wasAway) onOutage?.(error.message);
        wasAway = true;
      }
    }
  }

  /** The results of a batch that is done, in the order of its input. The stream fails if it breaks off. */
  async results(batch: string, { allowFailed }: ResultOptions = {}): Promise<Readable> {
    const path = await this.#pathOfEnded(batch, allowFailed);
    return this.#call("GET", `${path}/results`, { query: { allowFailed }, responseType: "stream" });
  }

  /** The file gets its name only when it is whole. */
  async saveResults(batch: string, output: string, options?: ResultOptions): Promise<void> {
    await writeOutput(output, await this.results(batch, options));
  }

  /** Writes the input of the failed packages of a batch that has ended. Without any, the file is empty. */
  async saveRejects(batch: string, file: string): Promise<void> {
    const path = await this.#pathOfEnded(batch, true);
    await writeOutput(file, await this.#call<Readable>("GET", `${path}/rejects`, { responseType: "stream" }));
  }

  /** Runs the failed packages again, with those of earlier stages, and says how many there are. */
  async retry(batch: string): Promise<number> {
    return (await this.#call<{ reopened: number }>("POST", `${pathOf(batch)}/retry`)).reopened;
  }

  /** Kills its attempts, and cancels its later stages. */
  cancel(batch: string): Promise<BatchStatus> {
    return this.#call("POST", `${pathOf(batch)}/cancel`);
  }

  close(): void {
    this.#daemon.close();
  }

  async #pathOfEnded(batch: string, allowFailed = false): Promise<string> {
    const { id, state, done, total } = await this.status(batch);
    if (state === "done" || (state === "failed" && allowFailed)) return pathOf(id);
    throw new Error(`batch ${id} is ${state}, with ${done} of ${total} packages done`);
  }

  async #call<Body>(method: string, path: string, options?: RequestOptions): Promise<Body> {
    const { body } = await this.#daemon.request(method, path, options);
    if (typeof body !== "object" || body === null) throw new Error("what answered is not Poolwright");
    return body as Body;
  }
}
