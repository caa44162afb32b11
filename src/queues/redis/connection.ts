import type { Cluster, Redis } from "ioredis";
import { withoutSecrets } from "../../http/client.js";
import { messageOf } from "../../model/problems.js";
import { createClient, mastersOf } from "./client.js";
import type { RedisSource } from "./settings.js";
import { whyUnreachable } from "./transport.js";

/** Replies that say that the server, and not one command, is at fault. */
const SERVER_FAULT = /^(NOAUTH|LOADING|BUSY|MASTERDOWN|CLUSTERDOWN)\b/;
/** All that the client says when it has lost a sentinel or a cluster's node, whatever the cause. */
const CLOSED = "Connection is closed.";
/** Looking for that cause may take this share of the timeout. */
const PROBE_SHARE = 0.2;

type Command = [name: string, ...args: (string | number)[]];
/** Sends at once, without waiting for earlier replies: commands issued together share one round trip. */
export type Send = (...command: Command) => Promise<unknown>;
/** Gives the reply of each server that holds keys: one, unless it is a cluster. */
export type SendToAll = (...command: Command) => Promise<unknown[]>;

/** One connection, opened on demand. It never retries or queues: the next iteration tries again. */
export class Connection {
  readonly label: string;
  readonly #source: RedisSource;
  readonly #timeoutMs: number;
  #opening: Promise<Redis | Cluster> | undefined;
  /** What lies behind `CLOSED`, where that is known. */
  #whyClosed: string | undefined;

  constructor(source: RedisSource, timeoutMs: number) {
    const service = source.sentinelMaster ? "Redis by Sentinel" : source.cluster ? "Redis Cluster" : "Redis";
    this.label = `${service} at ${withoutSecrets(source.url ?? "")}`;
    this.#source = source;
    this.#timeoutMs = timeoutMs;
  }

  /** Rejects when the server fails as a whole. A command that it refuses rejects only its own `send`. */
  async use<T>(read: (send: Send, sendToAll: SendToAll) => Promise<T>): Promise<T> {
    this.#opening ??= this.#open();
    const client = await this.#opening;
    let failure: Error | undefined;
    const sendTo = (server: Redis | Cluster, [name, ...args]: Command): Promise<unknown> =>
      server.call(name, ...args).catch((error: Error) => {
        const explained = this.#explain(error);
        if (error.name !== "ReplyError" || SERVER_FAULT.test(error.message)) failure ??= explained;
        throw explained;
      });
    const result = await read(
      (...command) => sendTo(client, command),
      (...command) => Promise.all(mastersOf(client).map((server) => sendTo(server, command))),
    ).finally(() => failure && this.close());
    if (failure) throw failure;
    return result;
  }

  async close(): Promise<void> {
    const opening = this.#opening;
    this.#opening = undefined;
    (await opening?.catch(() => undefined))?.disconnect();
  }

  #open(): Promise<Redis | Cluster> {
    const forget = (): void => {
      if (this.#opening === opening) this.#opening = undefined;
    };
    const opening = this.#connect(forget);
    opening.catch(forget);
    return opening;
  }

  async #connect(onEnd: () => void): Promise<Redis | Cluster> {
    const client = createClient(this.#source, this.#timeoutMs);
    // A refused AUTH or SELECT is only an event: ioredis would carry on, and read database 0.
    let failure: unknown;
    const fail = (error: unknown): void => {
      // A cluster wraps what its nodes said in a general complaint.
      failure ??= (error as { lastNodeError?: unknown }).lastNodeError ?? error;
    };
    client.on("error", fail);
    this.#whyClosed = undefined;
    client.on("node error", (error: Error, address: string) => {
      if (error.message !== CLOSED) this.#whyClosed = `${messageOf(error)} (${address})`;
    });
    // A cluster that finds no node ends without settling its `connect`.
    const ended = new Promise<void>((resolve) => client.once("end", resolve));
    ended.then(onEnd);
    await Promise.race([client.connect().catch(fail), ended]);
    if (!failure) await client.ping().catch((error) => /^NOPERM/.test(error.message) || fail(error));
    if (!failure) return client;
    client.disconnect();
    if (messageOf(failure).endsWith(CLOSED)) {
      this.#whyClosed ??= await whyUnreachable(this.#source, PROBE_SHARE * this.#timeoutMs);
    }
    throw this.#explain(failure);
  }

  get #rights(): string {
    return `+@read on the queue's keys${this.#source.cluster ? ", and +cluster|slots" : ""}`;
  }

  #explain(error: unknown): Error {
    const message = messageOf(error).replace(CLOSED, () => this.#whyClosed ?? CLOSED);
    const say = (cause: string): Error => new Error(`${this.label} ${cause}`);
    if (/^(WRONGPASS|NOAUTH)/.test(message)) return say("refused the user name or password");
    if (/^NOPERM/.test(message)) return say(`refused a command: ${message}. The user needs ${this.#rights}`);
    if (/^WRONGTYPE/.test(message)) return say("holds another type of value under the queue's key; check source.kind");
    if (/^MOVED/.test(message))
      return say("is a Redis Cluster node without the queue's keys; set source.cluster: true");
    const lastSentinel = /^All sentinels are unreachable.*Last error: (.*)/s.exec(message)?.[1];
    if (lastSentinel) return say(`got no master "${this.#source.sentinelMaster}" from any sentinel: ${lastSentinel}`);
    if (/timed out|ETIMEDOUT/.test(message)) return say(`did not answer within ${this.#timeoutMs} ms`);
    if (/^Protocol error/.test(message)) return say("does not speak the Redis protocol");
    return say(
      error instanceof Error && error.name === "ReplyError" ? `answered: ${message}` : `cannot be reached: ${message}`,
    );
  }
}
