import { z } from "zod";
import { HttpClient, HttpError, withoutSecrets } from "../../http/client.js";
import { count, excerpt, optional, parseReply, unknownReading } from "../replies.js";
import type { Broker, Queue, QueueReport } from "../source.js";

const durationMs = z.number().nonnegative();

const listing = z.object({ version: optional(z.literal(1)), queues: z.array(z.looseObject({ name: z.string() })) });
const entry = z.object({
  ready: count,
  inFlight: optional(count),
  published: optional(count),
  completed: optional(count),
  lagMs: optional(durationMs),
  oldestReadyMs: optional(durationMs),
  failures: optional(
    z.object({ held: optional(count), total: optional(count), lastCause: optional(z.string().transform(excerpt)) }),
  ),
  cap: optional(
    z.object({
      tasks: optional(count),
      workers: optional(count),
      perSecond: optional(z.number().nonnegative()),
      cause: optional(z.string()).transform((cause) => excerpt(cause ?? "the queue service limits it")),
    }),
  ),
  redelivers: optional(z.boolean()),
  workers: optional(z.array(z.object({ id: z.string(), tasks: count, busyForMs: optional(durationMs) }))),
});

/** A dispatch service of the user's own, which lists its queues as `docs/queues/http.md` describes. */
export class HttpBroker implements Broker {
  readonly #client: HttpClient;
  readonly #url: URL;
  readonly #label: string;

  constructor(url: string, timeoutMs: number) {
    this.#url = new URL(url);
    this.#label = `the queue service at ${withoutSecrets(url)}`;
    this.#client = new HttpClient({ name: "the queue service", url: new URL("/", url).href, timeoutMs });
  }

  async read(wanted: readonly Queue[]): Promise<QueueReport[]> {
    const { queues } = parseReply(listing, await this.#fetch(), this.#label);
    const rows = new Map(queues.map((row) => [row.name, row]));
    if (rows.size < queues.length) throw new Error(`${this.#label} lists a queue twice`);
    return wanted.map(({ name }) => this.#report(name, rows.get(name)));
  }

  async close(): Promise<void> {
    this.#client.close();
  }

  async #fetch(): Promise<unknown> {
    const { pathname, search } = this.#url;
    try {
      return (await this.#client.request("GET", pathname + search)).body;
    } catch (error) {
      if (!(error instanceof HttpError && error.status)) throw error;
      // Error pages often echo the request, whose query may hold a token.
      const refused = error.status === 401 || error.status === 403;
      throw new Error(`${this.#label} answered ${error.status}${refused ? ": it refused the credentials" : ""}`);
    }
  }

  #report(queue: string, row: unknown): QueueReport {
    if (!row) return { reading: { kind: "missing", cause: `${this.#label} lists no queue "${queue}"` } };
    try {
      const service = `for queue "${queue}", ${this.#label}`;
      const { inFlight = null, workers, redelivers = false, ...figures } = parseReply(entry, row, service);
      const activity = workers && new Map(workers.map(({ id, ...held }) => [id, held]));
      const advice = inFlight === null ? [`${this.#label} gives no "inFlight", so no worker is known to be idle`] : [];
      const holders = workers?.map(({ id, tasks }) => ({ name: id, tasks }));
      return { reading: { kind: "known", ...figures, inFlight, activity }, redelivers, holders, advice };
    } catch (error) {
      return { reading: unknownReading(error) };
    }
  }
}
