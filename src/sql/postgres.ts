import pg from "pg";
import { withoutSecrets } from "../http/client.js";
import type { Database, Statement } from "./database.js";

const CONNECT_TIMEOUT_MS = 5000;
const QUERY_TIMEOUT_MS = 60_000;
/** A leader that freezes inside a transaction holds its locks for this long, well within a take-over. */
const IDLE_TRANSACTION_MS = 10_000;

/** A pool of connections, made on first use. */
export class PostgresDatabase implements Database {
  readonly label: string;
  readonly bytesType = "BYTEA";
  readonly #pool: pg.Pool;

  constructor(url: string, queryTimeoutMs = QUERY_TIMEOUT_MS) {
    this.label = withoutSecrets(url);
    this.#pool = new pg.Pool({
      connectionString: url,
      application_name: "poolwright",
      max: 4,
      keepAlive: true,
      allowExitOnIdle: true,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      query_timeout: queryTimeoutMs,
      idle_in_transaction_session_timeout: IDLE_TRANSACTION_MS,
    });
    // A broken connection fails its next query, which is where it is reported. Unheard, it would end the process.
    const ignore = (): void => {};
    this.#pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
  }

  async query(statement: Statement): Promise<unknown[][]> {
    return (await this.#pool.query(configOf(statement))).rows;
  }

  async hasTable(name: string): Promise<boolean> {
    const [row] = await this.query({ sql: "SELECT to_regclass(?) IS NOT NULL", values: [name] });
    return row?.[0] === true;
  }

  async transaction(first: readonly Statement[], next: (rows: unknown[][]) => readonly Statement[]): Promise<void> {
    const client = await this.#pool.connect();
    try {
      await client.query("BEGIN");
      let rows: unknown[][] = [];
      for (const statement of first) rows = (await client.query(configOf(statement))).rows;
      for (const statement of next(rows)) await client.query(configOf(statement));
      await client.query("COMMIT");
      client.release();
    } catch (error) {
      // Closing the connection rolls back, also where it no longer answers.
      client.release(true);
      throw error;
    }
  }

  async close(): Promise<void> {
    if (!this.#pool.ending) await this.#pool.end();
  }
}

function configOf({ sql, values = [] }: Statement): pg.QueryArrayConfig {
  let count = 0;
  return { text: sql.replaceAll("?", () => `$${++count}`), values: [...values], rowMode: "array" };
}
