import { SqlStore } from "./sql-store.js";
import type { TaskStore } from "./store.js";

export function isPostgresUrl(location: string): boolean {
  return /^postgres(ql)?:\/\//i.test(location);
}

/** `location` is a PostgreSQL URL or the path of a SQLite file. Only that driver is loaded, and nothing is touched yet. */
export async function openStore(location: string, { readOnly = false } = {}): Promise<TaskStore> {
  if (isPostgresUrl(location)) return new SqlStore(new (await import("./postgres.js")).PostgresDatabase(location));
  return new SqlStore(new (await import("./sqlite.js")).SqliteDatabase(location, readOnly));
}
