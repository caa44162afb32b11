import { mkdirSync, statSync, truncateSync } from "node:fs";
import { dirname } from "node:path";
import Database from "libsql";
import type { Lease } from "../ports/lease.js";

/** Long enough to settle a tie between two processes that start together. */
const CONTENTION_WAIT_MS = 100;

const inodeOf = (file: string): number | undefined => statSync(file, { throwIfNoEntry: false })?.ino;

/**
 * A lock on a file, which the kernel frees when its process dies. Node has no `flock`, so an open
 * transaction on an empty SQLite database takes it.
 */
export class FileLease implements Lease {
  readonly #file: string;
  #held: { readonly db: Database.Database; readonly inode: number | undefined } | undefined;

  constructor(file: string) {
    this.#file = file;
  }

  async acquire(): Promise<boolean> {
    if (this.isHeld()) return true;
    await this.release();
    mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 });
    const refusal = this.#lock();
    if (refusal !== "SQLITE_NOTADB") return refusal === undefined;
    // The file holds nothing of value, and emptying it in place keeps any lock on it.
    truncateSync(this.#file);
    return this.#lock() === undefined;
  }

  /** Once the file is deleted, another process can lock a new one of its name. */
  isHeld(): boolean {
    return this.#held !== undefined && this.#held.inode === inodeOf(this.#file);
  }

  async release(): Promise<void> {
    const db = this.#held?.db;
    this.#held = undefined;
    db?.exec("ROLLBACK");
    db?.close();
  }

  #lock(): "SQLITE_BUSY" | "SQLITE_NOTADB" | undefined {
    const db = new Database(this.#file);
    try {
      db.exec(`PRAGMA busy_timeout = ${CONTENTION_WAIT_MS}; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE`);
      this.#held = { db, inode: inodeOf(this.#file) };
      return undefined;
    } catch (error) {
      db.close();
      const { code } = error as { code?: string };
      if (code === "SQLITE_BUSY" || code === "SQLITE_NOTADB") return code;
      throw error;
    }
  }
}
