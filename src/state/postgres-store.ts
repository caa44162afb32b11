import type { Store } from "../ports/store.js";
import { PostgresTable } from "./postgres-table.js";

/** The scaler's state, in one row beside the lease. */
export class PostgresStore implements Store {
  readonly #table: PostgresTable;

  constructor({ url }: { readonly url: string }) {
    this.#table = new PostgresTable(
      url,
      "poolwright_state",
      "revision BIGINT NOT NULL, value TEXT NOT NULL, damaged TEXT",
    );
  }

  async read(): Promise<{ revision: number; value: unknown }> {
    const [row] = await this.#table.read({ sql: "SELECT revision, value FROM poolwright_state" });
    if (!row) return { revision: 0, value: undefined };
    const revision = Number(row[0]);
    try {
      return { revision, value: JSON.parse(String(row[1])) };
    } catch {
      return { revision, value: row[1] };
    }
  }

  async write(value: object, revision: number): Promise<number> {
    const sql =
      revision === 0
        ? "INSERT INTO poolwright_state (id, value, revision) VALUES (1, ?, ? + 1) ON CONFLICT DO NOTHING RETURNING 1"
        : "UPDATE poolwright_state SET value = ?, revision = revision + 1 WHERE revision = ? RETURNING 1";
    const rows = await this.#table.write({ sql, values: [JSON.stringify(value), revision] });
    if (rows.length === 0) throw new Error(`another daemon has written the state in ${this.#table.label}`);
    return revision + 1;
  }

  async setAside(): Promise<string> {
    await this.#table.write({ sql: "UPDATE poolwright_state SET damaged = value" });
    return `the column poolwright_state.damaged in ${this.#table.label}`;
  }
}
