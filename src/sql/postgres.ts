import type { Database, Statement } from "./database.js";
import { PostgresConnections, type Run } from "./postgres-connections.js";

const QUERY_TIMEOUT_MS = 60_000;
/** A leader that freezes inside a transaction holds its locks for this long, well within a take-over. */
const IDLE_TRANSACTION_MS = 10_000;

export class PostgresDatabase implements Database {
  readonly label: string;
  readonly bytesType = "BYTEA";
  readonly #connections: PostgresConnections;

  constructor(url: string, queryTimeoutMs = QUERY_TIMEOUT_MS) {
    this.#connections = new PostgresConnections(url, queryTimeoutMs);
    this.label = this.#connections.label;
  }

  query(statement: Statement): Promise<unknown[][]> {
    return this.#connections.use((run) => rowsOf(run, statement));
  }

  async hasTable(name: string): Promise<boolean> {
    const [row] = await this.query({ sql: "SELECT to_regclass(?) IS NOT NULL", values: [name] });
    return row?.[0] === true;
  }

  transaction(first: readonly Statement[], next: (rows: unknown[][]) => readonly Statement[]): Promise<void> {
    return this.#connections.use(async (run) => {
      await run(`BEGIN; SET LOCAL idle_in_transaction_session_timeout = ${IDLE_TRANSACTION_MS}`);
      let rows: unknown[][] = [];
      for (const statement of first) rows = await rowsOf(run, statement);
      for (const statement of next(rows)) await rowsOf(run, statement);
      await run("COMMIT");
    });
  }

  close(): Promise<void> {
    return this.#connections.close();
  }
}

async function rowsOf(run: Run, { sql, values }: Statement): Promise<unknown[][]> {
  let count = 0;
  const numbered = sql.replaceAll("?", () => `$${++count}`);
  return (await run(numbered, values)).rows;
}
