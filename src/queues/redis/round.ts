import { z } from "zod";
import type { PoolSpec } from "../../ports/pool-spec.js";
import type { QueueReading } from "../../ports/queues.js";
import { count, parseReply } from "../readings.js";
import type { Send } from "./connection.js";

export interface Client {
  readonly name: string;
  /** It waits in a command such as `BRPOP`. */
  readonly blocked: boolean;
}

/** How one library lays its queues out in Redis. */
export interface Layout {
  /** Takes at most two round trips. `advice` is for `check`. */
  read(pool: PoolSpec, round: Round): Promise<{ reading: QueueReading; advice?: readonly string[] }>;
  redelivers(pool: PoolSpec): boolean;
}

/** The commands of one iteration, with their replies validated. */
export class Round {
  readonly label: string;
  readonly #send: Send;
  readonly #shared = new Map<string, Promise<unknown>>();

  constructor(label: string, send: Send) {
    this.label = label;
    this.#send = send;
  }

  async ask<T>(schema: z.ZodType<T>, ...command: Parameters<Send>): Promise<T> {
    return parseReply(schema, await this.#send(...command), this.label);
  }

  count(...command: Parameters<Send>): Promise<number> {
    return this.ask(count, ...command);
  }

  /** Reads once what several pools need. */
  shared<T>(key: string, read: () => Promise<T>): Promise<T> {
    if (!this.#shared.has(key)) this.#shared.set(key, read());
    return this.#shared.get(key) as Promise<T>;
  }

  /** The connections that have a name. Unset where `CLIENT LIST` is not allowed, as on many hosted services. */
  clients(): Promise<readonly Client[] | undefined> {
    return this.shared("clients", () => this.ask(z.string(), "client", "list").then(parseClients, () => undefined));
  }
}

export function parseClients(listing: string): Client[] {
  return listing.split("\n").flatMap((line) => {
    const name = / name=(\S+)/.exec(line)?.[1];
    return name ? [{ name, blocked: / flags=\w*b/.test(line) }] : [];
  });
}
