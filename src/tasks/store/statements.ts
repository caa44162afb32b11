import type { Statement, Value } from "../../sql/database.js";
import type { BlobKind, Changes } from "./store.js";

/** Rows to a statement: enough to spread its cost, and few enough that every length can stay prepared. */
const ROWS_PER_STATEMENT = 32;
const BLOB_KINDS: readonly BlobKind[] = ["payloads", "results", "errors"];

export const SCHEMA_VERSION = 1;

/** Every name has a prefix, so that the store can share a database. */
export function schema(bytesType: string): Statement[] {
  const numbered = "batch TEXT NOT NULL, number BIGINT NOT NULL";
  const blob = `${numbered}, attempt INTEGER NOT NULL, at_ms BIGINT NOT NULL, bytes ${bytesType} NOT NULL`;
  return [
    "CREATE TABLE poolwright_master (id INTEGER PRIMARY KEY, version INTEGER NOT NULL, term BIGINT NOT NULL)",
    `INSERT INTO poolwright_master VALUES (1, ${SCHEMA_VERSION}, 0)`,
    "CREATE TABLE poolwright_batches (batch TEXT PRIMARY KEY, record TEXT NOT NULL)",
    `CREATE TABLE poolwright_tasks (${numbered}, record TEXT NOT NULL, PRIMARY KEY (batch, number))`,
    ...BLOB_KINDS.map((kind) => `CREATE TABLE poolwright_${kind} (${blob}, PRIMARY KEY (batch, number))`),
    `CREATE TABLE poolwright_effects (batch TEXT NOT NULL, name ${bytesType} NOT NULL, claim TEXT NOT NULL,
       attempt TEXT NOT NULL, at_ms BIGINT NOT NULL, finished INTEGER NOT NULL, PRIMARY KEY (batch, name))`,
    "CREATE INDEX poolwright_unfinished_effects ON poolwright_effects (batch, at_ms) WHERE finished = 0",
  ].map((sql) => ({ sql }));
}

export function inChunks<T>(items: readonly T[]): T[][] {
  const count = Math.ceil(items.length / ROWS_PER_STATEMENT);
  return Array.from({ length: count }, (_, at) => items.slice(at * ROWS_PER_STATEMENT, (at + 1) * ROWS_PER_STATEMENT));
}

export const placeholders = (values: readonly unknown[]): string => `(?${",?".repeat(values.length - 1)})`;

function upserts(table: string, key: string, updated: readonly string[], rows: readonly Value[][]): Statement[] {
  const update = updated.map((column) => `${column} = excluded.${column}`).join(", ");
  return inChunks(rows).map((chunk) => ({
    sql: `INSERT INTO poolwright_${table} VALUES ${chunk.map(placeholders).join(",")} ON CONFLICT (${key}) DO UPDATE SET ${update}`,
    // Many times faster than `flat`.
    values: ([] as Value[]).concat(...chunk),
  }));
}

function deletes(table: string, gone: Changes["gone"]): Statement[] {
  return [...new Set(gone.map(({ batch }) => batch))].flatMap((batch) =>
    inChunks(gone.filter((task) => task.batch === batch).map(({ number }) => number)).map((numbers) => ({
      sql: `DELETE FROM poolwright_${table} WHERE batch = ? AND number IN ${placeholders(numbers)}`,
      values: [batch, ...numbers],
    })),
  );
}

function effectStatement({ step, effect }: Changes["effects"][number]): Statement {
  // A key is stored as bytes, because PostgreSQL's text cannot hold every string.
  const claim = [effect.batch, Buffer.from(effect.key), effect.claimId];
  if (step === "claim") {
    const sql = "INSERT INTO poolwright_effects VALUES (?, ?, ?, ?, ?, 0) ON CONFLICT DO NOTHING";
    return { sql, values: [...claim, effect.attemptId, effect.atMs] };
  }
  const action = step === "finish" ? "UPDATE poolwright_effects SET finished = 1" : "DELETE FROM poolwright_effects";
  return { sql: `${action} WHERE batch = ? AND name = ? AND claim = ? AND finished = 0`, values: claim };
}

function trims({ batch, beforeMs }: Changes["trimmed"][number]): Statement[] {
  return ["results", "errors", "effects"].map((table) => ({
    sql: `DELETE FROM poolwright_${table} WHERE batch = ? AND at_ms < ?`,
    values: [batch, beforeMs],
  }));
}

function removals(batch: string): Statement[] {
  return ["batches", "tasks", ...BLOB_KINDS, "effects"].map((table) => ({
    sql: `DELETE FROM poolwright_${table} WHERE batch = ?`,
    values: [batch],
  }));
}

export function statementsFor(changes: Changes): Statement[] {
  const records = changes.records.map((record) => [record.id, JSON.stringify(record)]);
  const tasks = changes.tasks.map(({ batch, task }) => [batch, task.number, JSON.stringify(task)]);
  const blobs = (kind: BlobKind): Value[][] =>
    changes.blobs[kind].map(({ batch, number, attempt, atMs, bytes }) => [batch, number, attempt, atMs, bytes]);
  return [
    upserts("batches", "batch", ["record"], records),
    upserts("tasks", "batch, number", ["record"], tasks),
    BLOB_KINDS.flatMap((kind) => upserts(kind, "batch, number", ["at_ms", "bytes"], blobs(kind))),
    deletes("tasks", changes.gone),
    deletes("payloads", changes.gone),
    changes.effects.map(effectStatement),
    changes.trimmed.flatMap(trims),
    changes.removedBatches.flatMap(removals),
  ].flat();
}
