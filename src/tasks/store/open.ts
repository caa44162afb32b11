import { SqlStore } from "./sql-store.js";
import type { TaskStore } from "./store.js";

export type StoreLocation =
  { readonly type: "sqlite"; readonly file: string } | { readonly type: "postgres"; readonly url: string };

/** Loads only the driver that it needs, and touches nothing yet. */
export async function openStore(location: StoreLocation, { readOnly = false } = {}): Promise<TaskStore> {
  return new SqlStore(
    location.type === "postgres"
      ? new (await import("../../sql/postgres.js")).PostgresDatabase(location.url)
      : new (await import("../../sql/sqlite.js")).SqliteDatabase(location.file, readOnly),
  );
}
