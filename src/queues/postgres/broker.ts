import pLimit from "p-limit";
import { messageOf } from "../../model/problems.js";
import type { FailedTasks } from "../../ports/queues.js";
import { MAX_CONNECTIONS, PostgresConnections, type Run } from "../../sql/postgres-connections.js";
import { unknownReading } from "../replies.js";
import type { Broker, Queue, QueueReport } from "../source.js";
import { graphileWorker } from "./graphile-worker.js";
import type { Layout, Select } from "./layout.js";
import { ownQuery } from "./own-query.js";
import { pgBoss } from "./pg-boss.js";
import type { PostgresSource } from "./settings.js";

/** The server's own timeout should come first, because it also ends the work. */
const CLIENT_GRACE_MS = 2_000;
const QUERY_CANCELED = "57014";

/** The server answered, so the fault lies with one layout and not with every queue. */
class StatementError extends Error {}

function layoutOf({ query, kind, schema }: PostgresSource): Layout {
  if (query !== undefined) return ownQuery(query);
  return kind === "pg-boss" ? pgBoss(schema) : graphileWorker(schema);
}

const layoutKeyOf = ({ source: { query, kind, schema } }: Queue<PostgresSource>): string =>
  JSON.stringify(query ?? [kind, schema]);

/** The queues of one database. Those with the same library or query are read together, in a read-only transaction. */
export class PostgresBroker implements Broker<PostgresSource> {
  readonly #connections: PostgresConnections;
  readonly #label: string;
  readonly #timeoutMs: number;

  constructor(url: string, timeoutMs: number) {
    this.#connections = new PostgresConnections(url, timeoutMs + CLIENT_GRACE_MS);
    this.#label = `PostgreSQL at ${this.#connections.label}`;
    this.#timeoutMs = timeoutMs;
  }

  async read(queues: readonly Queue<PostgresSource>[]): Promise<QueueReport[]> {
    const groups = new Map<string, { layout: Layout; names: Set<string> }>();
    for (const queue of queues) {
      const key = layoutKeyOf(queue);
      const group = groups.get(key) ?? { layout: layoutOf(queue.source), names: new Set() };
      groups.set(key, group);
      group.names.add(queue.name);
    }
    const deadlineMs = performance.now() + this.#timeoutMs;
    // They wait their turn here, because a wait for one of the pool's connections would end as an outage of the server.
    const limit = pLimit(MAX_CONNECTIONS);
    const read = await limit
      .map(groups, async ([key, { layout, names }]) => [key, await this.#read(layout, [...names], deadlineMs)] as const)
      .finally(() => limit.clearQueue());
    const reports = new Map(read);
    return queues.map((queue) => reports.get(layoutKeyOf(queue))?.get(queue.name) as QueueReport);
  }

  async failed({ name, source, isDeadLetter }: Queue<PostgresSource>, limit: number): Promise<FailedTasks | undefined> {
    const { failed } = layoutOf(source);
    return failed && !isDeadLetter
      ? this.#inTransaction("READ ONLY", (select) => failed(select, name, limit))
      : undefined;
  }

  async retry({ name, source, isDeadLetter }: Queue<PostgresSource>): Promise<number | undefined> {
    const { retry } = layoutOf(source);
    return retry && !isDeadLetter ? this.#inTransaction("READ WRITE", (select) => retry(select, name)) : undefined;
  }

  close(): Promise<void> {
    return this.#connections.close();
  }

  /** By queue name. */
  async #read(layout: Layout, names: readonly string[], deadlineMs: number) {
    const allUnknown = (cause: unknown) => new Map(names.map((name) => [name, { reading: unknownReading(cause) }]));
    if (performance.now() > deadlineMs) {
      return allUnknown(
        `${this.#label}: other pools' queries took all of ${this.#timeoutMs} ms. Let one query serve several queues`,
      );
    }
    try {
      const reports = await this.#inTransaction("READ ONLY", (select) => layout.read(select, names));
      return new Map(names.map((name, at) => [name, reports[at]]));
    } catch (error) {
      if (!(error instanceof StatementError)) throw error;
      return allUnknown(error);
    }
  }

  async #inTransaction<T>(mode: "READ ONLY" | "READ WRITE", work: (select: Select) => Promise<T>): Promise<T> {
    const outcome = await this.#connections
      .use(async (run) => {
        await run(`BEGIN ${mode}; SET LOCAL statement_timeout = ${Math.ceil(this.#timeoutMs)}`);
        const [settled] = await Promise.allSettled([work(selectWith(run))]);
        // Ending the transaction keeps the connection. It also undoes what a query has set for the session.
        await run(settled.status === "fulfilled" && mode === "READ WRITE" ? "COMMIT" : "ROLLBACK");
        return settled;
      })
      .catch((error) => {
        throw new Error(`${this.#label} cannot be used: ${messageOf(error)}`);
      });
    if (outcome.status === "fulfilled") return outcome.value;
    const isTimeout = outcome.reason?.code === QUERY_CANCELED;
    const cause = isTimeout ? `the query did not end within ${this.#timeoutMs} ms` : messageOf(outcome.reason);
    throw new StatementError(`${this.#label}: ${cause}`);
  }
}

function selectWith(run: Run): Select {
  return async (text, values) => {
    const { fields, rows } = await run(text, values);
    const columns = fields.map(({ name }) => name.toLowerCase().replaceAll("_", ""));
    return { columns, rows: rows.map((row) => Object.fromEntries(columns.map((column, at) => [column, row[at]]))) };
  };
}
