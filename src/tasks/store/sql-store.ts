import { refuseNewerFormat } from "../../model/format-version.js";
import type { Database } from "../../sql/database.js";
import type { BatchRecord, StoredBatch, Task } from "../rules/model.js";
import { inChunks, placeholders, SCHEMA_VERSION, schema, statementsFor } from "./statements.js";
import type { Blob, BlobKind, Changes, Effect, TaskStore } from "./store.js";

const EFFECT_COLUMNS = "batch, name, claim, attempt, at_ms, finished";

/** The one implementation of the store, over either database. */
export class SqlStore implements TaskStore {
  readonly label: string;
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
    this.label = database.label;
  }

  async takeOver(): Promise<number> {
    const creation = (await this.#hasSchema()) ? [] : schema(this.#database.bytesType);
    let term = 0;
    await this.#database.transaction(
      [...creation, { sql: "UPDATE poolwright_master SET term = term + 1 RETURNING term" }],
      ([row]) => {
        term = Number(row?.[0]);
        return [];
      },
    );
    return term;
  }

  async load(): Promise<StoredBatch[]> {
    if (!(await this.#hasSchema())) return [];
    // One statement, so that a reader beside the leader sees a single moment.
    const rows = await this.#database.query({
      sql: "SELECT batch, 0, record FROM poolwright_batches UNION ALL SELECT batch, number, record FROM poolwright_tasks ORDER BY 2",
    });
    const batches = new Map<unknown, { record: BatchRecord; tasks: Task[] }>();
    for (const [batch, number, json] of rows) {
      if (Number(number) === 0) batches.set(batch, { record: JSON.parse(String(json)), tasks: [] });
      else batches.get(batch)?.tasks.push(JSON.parse(String(json)));
    }
    return [...batches.values()];
  }

  commit(term: number, changes: Changes): Promise<void> {
    const statements = statementsFor(changes);
    const fence = { sql: "UPDATE poolwright_master SET term = term WHERE term = ? RETURNING term", values: [term] };
    return this.#database.transaction([fence], (rows) => {
      if (rows.length === 0) throw new Error("another daemon has taken over");
      return statements;
    });
  }

  async blobs(kind: BlobKind, batch: string, numbers: readonly number[]): Promise<Blob[]> {
    const blobs: Blob[] = [];
    for (const chunk of inChunks(numbers)) {
      const rows = await this.#database.query({
        sql: `SELECT number, attempt, at_ms, bytes FROM poolwright_${kind} WHERE batch = ? AND number IN ${placeholders(chunk)}`,
        values: [batch, ...chunk],
      });
      for (const [number, attempt, atMs, bytes] of rows) {
        blobs.push({
          batch,
          number: Number(number),
          attempt: Number(attempt),
          atMs: Number(atMs),
          bytes: bytes as Buffer,
        });
      }
    }
    return blobs.sort((a, b) => a.number - b.number);
  }

  async firstStoredAtMs(kind: BlobKind, batch: string, fromNumber: number): Promise<number | undefined> {
    const sql = `SELECT at_ms FROM poolwright_${kind} WHERE batch = ? AND number >= ? ORDER BY number LIMIT 1`;
    const [row] = await this.#database.query({ sql, values: [batch, fromNumber] });
    return row && Number(row[0]);
  }

  async effect(batch: string, key: string): Promise<Effect | undefined> {
    const sql = `SELECT ${EFFECT_COLUMNS} FROM poolwright_effects WHERE batch = ? AND name = ?`;
    return (await this.#database.query({ sql, values: [batch, Buffer.from(key)] })).map(effectOf)[0];
  }

  async unfinishedEffects(batch: string, limit: number): Promise<Effect[]> {
    const sql = `SELECT ${EFFECT_COLUMNS} FROM poolwright_effects WHERE batch = ? AND finished = 0 ORDER BY at_ms LIMIT ?`;
    return (await this.#database.query({ sql, values: [batch, limit] })).map(effectOf);
  }

  close(): Promise<void> {
    return this.#database.close();
  }

  async #hasSchema(): Promise<boolean> {
    if (!(await this.#database.hasTable("poolwright_master"))) return false;
    const [row] = await this.#database.query({ sql: "SELECT version FROM poolwright_master" });
    refuseNewerFormat(this.label, row?.[0], SCHEMA_VERSION);
    return true;
  }
}

function effectOf([batch, key, claimId, attemptId, atMs, finished]: unknown[]): Effect {
  return {
    batch: String(batch),
    key: String(key),
    claimId: String(claimId),
    attemptId: String(attemptId),
    atMs: Number(atMs),
    finished: Number(finished) === 1,
  };
}
