import type { Redis } from "ioredis";
import { withoutSecrets } from "../../http/client.js";
import { messageOf } from "../../model/problems.js";

const DEFAULT_TIMEOUT_MS = 10_000;

/** Sends at once, without waiting for earlier replies: commands issued together share one round trip. */
export type Send = (command: string, ...args: (string | number)[]) => Promise<unknown>;

/** One connection, opened on demand. It never retries or queues: the next iteration tries again. */
export class Connection {
  readonly label: string;
  readonly #url: string;
  readonly #timeoutMs: number;
  #opening: Promise<Redis> | undefined;

  constructor(url: string, timeoutMs = DEFAULT_TIMEOUT_MS) {
    this.label = `Redis at ${withoutSecrets(url)}`;
    this.#url = url;
    this.#timeoutMs = timeoutMs;
  }

  /** Rejects when the server fails as a whole. A command that it refuses rejects only its own `send`. */
  async use<T>(read: (send: Send) => Promise<T>): Promise<T> {
    this.#opening ??= this.#open();
    const redis = await this.#opening;
    let failure: Error | undefined;
    const result = await read((command, ...args) =>
      redis.call(command, ...args).catch((error: Error) => {
        const explained = this.#explain(error);
        if (error.name !== "ReplyError" || /^(NOAUTH|LOADING|BUSY|MASTERDOWN)\b/.test(error.message)) {
          failure ??= explained;
        }
        throw explained;
      }),
    );
    if (!failure) return result;
    await this.close();
    throw failure;
  }

  async close(): Promise<void> {
    const opening = this.#opening;
    this.#opening = undefined;
    (await opening?.catch(() => undefined))?.disconnect();
  }

  #open(): Promise<Redis> {
    const forget = (): void => {
      if (this.#opening === opening) this.#opening = undefined;
    };
    const opening = this.#connect(forget);
    opening.catch(forget);
    return opening;
  }

  async #connect(onEnd: () => void): Promise<Redis> {
    const { Redis } = await import("ioredis");
    const redis = new Redis(this.#url, {
      protocol: 2,
      lazyConnect: true,
      retryStrategy: null,
      enableOfflineQueue: false,
      // The ready check needs INFO, which a read-only user may not run.
      enableReadyCheck: false,
      disableClientInfo: true,
      connectTimeout: this.#timeoutMs,
      commandTimeout: this.#timeoutMs,
      disconnectTimeout: 0,
    });
    // A refused AUTH or SELECT is only an event: ioredis would carry on, and read database 0.
    let failure: unknown;
    const fail = (error: unknown): void => {
      failure ??= error;
    };
    await redis.on("error", fail).once("end", onEnd).connect().catch(fail);
    if (!failure) await redis.ping().catch((error) => /^NOPERM/.test(error.message) || fail(error));
    if (!failure) return redis;
    redis.disconnect();
    throw this.#explain(failure);
  }

  #explain(error: unknown): Error {
    const message = messageOf(error);
    const say = (cause: string): Error => new Error(`${this.label} ${cause}`);
    if (/^(WRONGPASS|NOAUTH)/.test(message)) return say("refused the user name or password");
    if (/^NOPERM/.test(message)) return say(`refused a command: ${message}. The user needs +@read on the queue's keys`);
    if (/^WRONGTYPE/.test(message)) return say("holds another type of value under the queue's key; check source.kind");
    if (/^MOVED/.test(message)) return say("is a Redis Cluster node without the queue's keys; name the node with them");
    if (/timed out|ETIMEDOUT/.test(message)) return say(`did not answer within ${this.#timeoutMs} ms`);
    if (/^Protocol error/.test(message)) return say("does not speak the Redis protocol");
    return say(
      error instanceof Error && error.name === "ReplyError" ? `answered: ${message}` : `cannot be reached: ${message}`,
    );
  }
}
