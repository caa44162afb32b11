import { deflateSync, inflateSync } from "node:zlib";
import type Database from "libsql";

/** What a row takes besides its body, with its index entries. */
const ROW_OVERHEAD_BYTES = 64;
const PAGE_BYTES = 256 * 1024;
const PAGE_ROWS = 500;

export interface Entry<T> {
  /** Rises with every entry, and is never used again. */
  readonly id: number;
  readonly atMs: number;
  readonly value: T;
}

interface Row {
  readonly id: number;
  readonly atMs: number;
  readonly body: ArrayBuffer;
}

/** `offset` counts the bytes ever written before a row, so trimming needs no sum. */
const COLUMNS =
  "id INTEGER PRIMARY KEY, atMs REAL NOT NULL, offset INTEGER NOT NULL, bytes INTEGER NOT NULL, body BLOB NOT NULL";

/** JSON that keeps the infinities of `max`, the kill budget and the like. */
export function toExactJson(value: unknown): string {
  const isInfinite = (one: unknown): one is number => typeof one === "number" && Math.abs(one) === Infinity;
  return JSON.stringify(value, (_, one) => (isInfinite(one) ? { infinity: Math.sign(one) } : one));
}

export function fromExactJson<T>(text: string): T {
  // A node may have a label of that name, but a label is never a number.
  return JSON.parse(text, (_, one) => (typeof one?.infinity === "number" ? one.infinity * Infinity : one));
}

/** A table of compressed entries that forgets the oldest to stay within `maxBytes`. The newest always stays. */
export class Log<T> {
  readonly #database: Database.Database;
  readonly #table: string;
  readonly #maxBytes: number;
  readonly #statements = new Map<string, Database.Statement<unknown[]>>();

  constructor(database: Database.Database, table: string, maxBytes: number) {
    this.#database = database;
    this.#table = table;
    this.#maxBytes = maxBytes;
  }

  createTable(): void {
    this.#database.exec(`
      CREATE TABLE IF NOT EXISTS ${this.#table} (${COLUMNS});
      CREATE INDEX IF NOT EXISTS ${this.#table}_by_time ON ${this.#table} (atMs);
      CREATE INDEX IF NOT EXISTS ${this.#table}_by_offset ON ${this.#table} (offset)`);
  }

  /** For a journal that an earlier release wrote. The stand-in is in memory, so the file stays as it is. */
  readAsEmptyIfAbsent(): void {
    if (this.#query("SELECT 1 FROM sqlite_master WHERE name = ?", [this.#table]).length > 0) return;
    this.#database.exec(`PRAGMA temp_store = MEMORY; CREATE TEMP TABLE ${this.#table} (${COLUMNS})`);
  }

  append(atMs: number, value: T): number {
    const body = deflateSync(toExactJson(value), { level: 3 });
    const bytes = body.length + ROW_OVERHEAD_BYTES;
    const [{ id, offset }] = this.#query<{ id: number; offset: number }>(
      `INSERT INTO ${this.#table} (atMs, offset, bytes, body)
       VALUES (?, coalesce((SELECT offset + bytes FROM ${this.#table} ORDER BY id DESC LIMIT 1), 0), ?, ?)
       RETURNING id, offset`,
      [atMs, bytes, body],
    ) as [{ id: number; offset: number }];
    this.#query(`DELETE FROM ${this.#table} WHERE offset < ?`, [Math.min(offset, offset + bytes - this.#maxBytes)]);
    return id;
  }

  get(id: number): Entry<T> | undefined {
    return this.#select("id = ?", [id])[0];
  }

  /** Newest first. */
  latest(count: number): Entry<T>[] {
    return this.#select("1 ORDER BY id DESC LIMIT ?", [count]);
  }

  /** The next few entries after `afterId`, beginning with the one that was in force at `fromMs`. Empty at the end. */
  page(fromMs: number, afterId: number): Entry<T>[] {
    const [first] = this.#query<{ id: number; offset: number }>(
      `SELECT id, offset FROM ${this.#table}
       WHERE id > max(?, coalesce((SELECT id - 1 FROM ${this.#table} WHERE atMs <= ? ORDER BY atMs DESC LIMIT 1), 0))
       ORDER BY id LIMIT 1`,
      [afterId, fromMs],
    );
    if (!first) return [];
    const bounds = [first.id, first.id + PAGE_ROWS - 1, first.offset + PAGE_BYTES];
    return this.#select("id BETWEEN ? AND ? AND +offset < ? ORDER BY id", bounds);
  }

  /** All the pages, read as they are needed. */
  *since(fromMs: number, afterId = 0): Generator<Entry<T>> {
    for (let page = this.page(fromMs, afterId); page.length > 0; page = this.page(fromMs, page.at(-1)?.id ?? 0)) {
      yield* page;
    }
  }

  /** The time of the first entry since `fromMs`. */
  firstAtMs(fromMs: number): number | undefined {
    const sql = `SELECT atMs FROM ${this.#table} WHERE atMs >= ? ORDER BY atMs LIMIT 1`;
    return this.#query<Pick<Row, "atMs">>(sql, [fromMs])[0]?.atMs;
  }

  #select(condition: string, parameters: unknown[]): Entry<T>[] {
    const rows = this.#query<Row>(`SELECT id, atMs, body FROM ${this.#table} WHERE ${condition}`, parameters);
    return rows.map(({ id, atMs, body }) => ({ id, atMs, value: fromExactJson<T>(inflateSync(body).toString()) }));
  }

  #query<Result>(sql: string, parameters: unknown[]): Result[] {
    const statement = this.#statements.get(sql) ?? this.#database.prepare<unknown[]>(sql);
    this.#statements.set(sql, statement);
    return statement.all(parameters) as Result[];
  }
}
