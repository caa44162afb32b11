import { z } from "zod";
import { HttpClient, HttpError, withoutSecrets } from "../../http/client.js";
import type { Problem } from "../../model/problems.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import type { QueueReading, Queues } from "../../ports/queues.js";
import { count, parseReply, problemsByMessage, readingProblems, unknownReading } from "../readings.js";

/** Many JSON encoders write an unset field as `null`. */
const optional = <T>(schema: z.ZodType<T>) => schema.nullish().transform((value) => value ?? undefined);
const durationMs = z.number().nonnegative();

const listing = z.object({ version: optional(z.literal(1)), queues: z.array(z.looseObject({ name: z.string() })) });
const entry = z.object({
  ready: count,
  inFlight: optional(count),
  published: optional(count),
  completed: optional(count),
  lagMs: optional(durationMs),
  redelivers: optional(z.boolean()),
  workers: optional(z.array(z.object({ id: z.string(), tasks: count, busyForMs: optional(durationMs) }))),
});

export interface HttpQueuesOptions {
  readonly url: string;
  readonly timeoutMs?: number | undefined;
}

/** A dispatch service of the user's own, which lists its queues as `docs/queues.md` describes. */
export class HttpQueues implements Queues {
  readonly #client: HttpClient;
  readonly #url: URL;
  readonly #label: string;
  /** Queues that promised it when they were last read. */
  #redelivering = new Set<string>();

  constructor({ url, timeoutMs }: HttpQueuesOptions) {
    this.#url = new URL(url);
    this.#label = `the queue service at ${withoutSecrets(url)}`;
    this.#client = new HttpClient({ name: "the queue service", url: new URL("/", url).href, timeoutMs });
  }

  async read(pools: readonly PoolSpec[]): Promise<ReadonlyMap<string, QueueReading>> {
    const { queues } = parseReply(listing, await this.#fetch(), this.#label);
    const rows = new Map(queues.map((row) => [row.name, row]));
    if (rows.size < queues.length) throw new Error(`${this.#label} lists a queue twice`);
    this.#redelivering = new Set(queues.filter((row) => row.redelivers === true).map((row) => row.name));
    return new Map(pools.map(({ name, queue }) => [name, this.#reading(queue, rows.get(queue))]));
  }

  redelivers(pool: PoolSpec): boolean {
    return this.#redelivering.has(pool.queue);
  }

  async check(pools: readonly PoolSpec[]): Promise<Problem[]> {
    const reading = this.read(pools);
    const errors = await readingProblems(pools, reading);
    const advice = `${this.#label} gives no "inFlight", so no worker is known to be idle`;
    const hidden = [...(await reading.catch(() => []))]
      .filter(([, found]) => found.kind === "known" && found.inFlight === null)
      .map(([pool]) => [pool, advice] as const);
    return [...errors, ...problemsByMessage("warning", hidden)];
  }

  async close(): Promise<void> {
    this.#client.close();
  }

  async #fetch(): Promise<unknown> {
    const { pathname, searchParams } = this.#url;
    try {
      return (await this.#client.request("GET", pathname, { query: Object.fromEntries(searchParams) })).body;
    } catch (error) {
      if (!(error instanceof HttpError && error.status)) throw error;
      // Error pages often echo the request, whose query may hold a token.
      const refused = error.status === 401 || error.status === 403;
      throw new Error(`${this.#label} answered ${error.status}${refused ? ": it refused the credentials" : ""}`);
    }
  }

  #reading(queue: string, row: unknown): QueueReading {
    if (!row) return { kind: "missing", cause: `${this.#label} lists no queue "${queue}"` };
    try {
      const service = `for queue "${queue}", ${this.#label}`;
      const { ready, inFlight = null, published, completed, lagMs, workers } = parseReply(entry, row, service);
      const activity = workers && new Map(workers.map(({ id, ...held }) => [id, held]));
      return { kind: "known", ready, inFlight, published, completed, lagMs, activity };
    } catch (error) {
      return unknownReading(error);
    }
  }
}
