import { z } from "zod";
import { count, parseReply } from "../replies.js";
import type { Send, SendToAll } from "./connection.js";

export const texts = z.array(z.string());
export const optionalText = z.string().nullable();
export const optionalNumber = z.string().transform(Number).pipe(count).nullable();

export interface Client {
  readonly name: string;
  /** It waits in a command such as `BRPOP`. */
  readonly blocked: boolean;
}

/** The commands of one iteration, with their replies validated. */
export class Round {
  readonly label: string;
  readonly #send: Send;
  readonly #sendToAll: SendToAll;
  readonly #shared = new Map<string, Promise<unknown>>();

  constructor(label: string, send: Send, sendToAll: SendToAll = async (...command) => [await send(...command)]) {
    this.label = label;
    this.#send = send;
    this.#sendToAll = sendToAll;
  }

  async ask<T>(schema: z.ZodType<T>, ...command: Parameters<Send>): Promise<T> {
    return parseReply(schema, await this.#send(...command), this.label);
  }

  count(...command: Parameters<Send>): Promise<number> {
    return this.ask(count, ...command);
  }

  /** Reads once what several queues need. */
  shared<T>(key: string, read: () => Promise<T>): Promise<T> {
    if (!this.#shared.has(key)) this.#shared.set(key, read());
    return this.#shared.get(key) as Promise<T>;
  }

  /** The connections that have a name. Unset where `CLIENT LIST` is not allowed, as on many hosted services. */
  clients(): Promise<readonly Client[] | undefined> {
    return this.shared("clients", async () => {
      const listings = texts.safeParse(await this.#sendToAll("client", "list").catch(() => undefined)).data;
      return listings?.flatMap(parseClients);
    });
  }
}

export function parseClients(listing: string): Client[] {
  return listing.split("\n").flatMap((line) => {
    const name = / name=(\S+)/.exec(line)?.[1];
    return name ? [{ name, blocked: / flags=\w*b/.test(line) }] : [];
  });
}
