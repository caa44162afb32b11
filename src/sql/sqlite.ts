import { closeSync, existsSync, mkdirSync, openSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import Sqlite from "libsql";
import type { Database, Statement } from "./database.js";

const BUSY_TIMEOUT_MS = 5000;

/** A SQLite file, opened on first use. Its calls block, so each transaction is whole before anything else runs. */
export class SqliteDatabase implements Database {
  readonly bytesType = "BLOB";
  readonly #readOnly: boolean;
  readonly #prepared = new Map<string, (values: Statement["values"]) => unknown[][]>();
  #connection: Sqlite.Database | undefined;
  #hasWritten = false;

  constructor(
    readonly label: string,
    readOnly: boolean,
  ) {
    this.#readOnly = readOnly;
  }

  async query(statement: Statement): Promise<unknown[][]> {
    return this.#run(statement);
  }

  async hasTable(name: string): Promise<boolean> {
    this.#refuseIfDeleted();
    if (!existsSync(this.label)) return false;
    return this.#run({ sql: "SELECT 1 FROM sqlite_master WHERE name = ?", values: [name] }).length > 0;
  }

  async transaction(first: readonly Statement[], next: (rows: unknown[][]) => readonly Statement[]): Promise<void> {
    this.#refuseIfDeleted();
    const connection = this.#connect();
    if (!this.#hasWritten)
      connection.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON");
    this.#hasWritten = true;
    connection.exec("BEGIN IMMEDIATE");
    try {
      const rows = first.map((statement) => this.#run(statement)).at(-1) ?? [];
      for (const statement of next(rows)) this.#run(statement);
      connection.exec("COMMIT");
    } catch (error) {
      // A full disk has rolled it back already.
      if (connection.inTransaction) connection.exec("ROLLBACK");
      this.#prepared.clear();
      throw error;
    }
  }

  async close(): Promise<void> {
    try {
      if (this.#hasWritten) this.#connection?.exec("PRAGMA wal_checkpoint(TRUNCATE)");
    } catch {
      // Only tidiness: what is not moved into the file stays in its log.
    }
    this.#prepared.clear();
    this.#connection?.close();
    this.#connection = undefined;
  }

  /** The connection would go on writing to the deleted file, and lose all that it accepts. */
  #refuseIfDeleted(): void {
    if (!this.#connection || existsSync(this.label)) return;
    throw new Error("it was deleted while in use; restart Poolwright to begin a new one");
  }

  #run({ sql, values }: Statement): unknown[][] {
    const run = this.#prepared.get(sql) ?? this.#prepare(sql);
    this.#prepared.set(sql, run);
    return run(values);
  }

  #prepare(sql: string): (values: Statement["values"]) => unknown[][] {
    const statement = this.#connect().prepare(sql);
    if (/^SELECT|RETURNING/.test(sql)) {
      statement.raw();
      return (values = []) => statement.all(values) as unknown[][];
    }
    return (values = []) => {
      statement.run(values);
      return [];
    };
  }

  #connect(): Sqlite.Database {
    if (this.#connection) return this.#connection;
    const connection = new Sqlite(this.#readOnly ? readOnlyUri(this.label) : privateFile(this.label));
    connection.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
    this.#connection = connection;
    return connection;
  }
}

/** Payloads and results are the user's data. SQLite gives its log the mode of the file. */
function privateFile(path: string): string {
  mkdirSync(dirname(path), { recursive: true });
  if (!existsSync(path)) closeSync(openSync(path, "a", 0o600));
  return path;
}

/** Even a reader creates the log's files, unless it is told that there is no log to read. */
function readOnlyUri(path: string): string {
  const hasLog = (statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0) > 0;
  return `${pathToFileURL(path).href}?${hasLog ? "mode=ro" : "immutable=1"}`;
}
