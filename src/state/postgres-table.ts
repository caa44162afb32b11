import { refuseNewerFormat } from "../model/format-version.js";
import { InputError, messageOf } from "../model/problems.js";
import type { Statement } from "../sql/database.js";
import { PostgresDatabase } from "../sql/postgres.js";

const QUERY_TIMEOUT_MS = 5000;
/** A table of a later format says so in a column `version`. Format 1 has none. */
const FORMAT = 1;

/** A table of one row, created when it is first written. Its connections close when idle, and keep no process alive. */
export class PostgresTable {
  readonly label: string;
  readonly #name: string;
  readonly #columns: string;
  readonly #database: PostgresDatabase;
  #isCreated = false;

  constructor(url: string, name: string, columns: string) {
    this.#database = new PostgresDatabase(url, QUERY_TIMEOUT_MS);
    this.label = this.#database.label;
    this.#name = name;
    this.#columns = columns;
  }

  read(statement: Statement): Promise<unknown[][]> {
    return this.#query(statement, async () => this.#isCreated || this.#database.hasTable(this.#name));
  }

  write(statement: Statement): Promise<unknown[][]> {
    return this.#query(statement, async () => this.#isCreated || this.#create());
  }

  async #query(statement: Statement, exists: () => Promise<boolean>): Promise<unknown[][]> {
    try {
      if (!(await exists())) return [];
      await this.#refuseNewer();
      return await this.#database.query(statement);
    } catch (error) {
      if (error instanceof InputError) throw error;
      throw new Error(`cannot use PostgreSQL at ${this.label}: ${messageOf(error)}`);
    }
  }

  /** Asked each time, because a newer standby may take over and migrate the table while this daemon runs. */
  async #refuseNewer(): Promise<void> {
    const [row] = await this.#database.query({
      sql: `SELECT to_jsonb(stored) ->> 'version' FROM ${this.#name} stored`,
    });
    refuseNewerFormat(`the table ${this.#name} in ${this.label}`, row?.[0], FORMAT);
  }

  async #create(): Promise<true> {
    // `IF NOT EXISTS` alone fails when two daemons start together.
    const lock: Statement = { sql: "SELECT pg_advisory_xact_lock(hashtext(?))", values: [this.#name] };
    const sql = `CREATE TABLE IF NOT EXISTS ${this.#name} (id INTEGER PRIMARY KEY, ${this.#columns})`;
    await this.#database.transaction([lock], () => [{ sql }]);
    this.#isCreated = true;
    return true;
  }
}
