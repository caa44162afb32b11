import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import pLimit from "p-limit";
import { replacePrivateFile, undefinedIfMissing } from "../files/replace.js";
import type { Lease } from "../ports/lease.js";
import { PostgresTable } from "./postgres-table.js";
import { Renewal } from "./renewal.js";

const DEFAULT_TTL_MS = 15_000;
const RENEWALS_PER_TTL = 5;
/** A leader stops this much before the database would let another in, for writes that are already on their way. */
const TRUSTED_SHARE = 0.8;

export interface PostgresLeaseOptions {
  readonly url: string;
  /** Where the holder's name is kept for a restart. The caller makes sure that no other daemon uses this folder. */
  readonly stateDir: string;
  readonly ttlMs?: number | undefined;
}

/** A row that names the leader until a time on the database's clock, so the daemons' clocks need not agree. */
export class PostgresLease implements Lease {
  readonly #table: PostgresTable;
  readonly #ttlMs: number;
  readonly #holder = randomUUID();
  readonly #file: string;
  readonly #oneAtATime = pLimit(1);
  #earlierHolder: string | undefined;
  #lastRenewal: Renewal | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor({ url, stateDir, ttlMs = DEFAULT_TTL_MS }: PostgresLeaseOptions) {
    this.#table = new PostgresTable(url, "poolwright_lease", "holder TEXT NOT NULL, expires TIMESTAMPTZ NOT NULL");
    this.#ttlMs = ttlMs;
    this.#file = join(stateDir, "postgres-lease");
  }

  async acquire(): Promise<boolean> {
    return this.isHeld() || this.#oneAtATime(() => this.#claim());
  }

  isHeld(): boolean {
    return this.#lastRenewal?.isYoungerThan(this.#ttlMs * TRUSTED_SHARE) ?? false;
  }

  release(): Promise<void> {
    return this.#oneAtATime(async () => {
      if (!this.#lastRenewal) return;
      this.#lastRenewal = undefined;
      clearTimeout(this.#timer);
      // If this fails, the row expires by itself.
      await this.#table
        .write({ sql: "DELETE FROM poolwright_lease WHERE holder = ?", values: [this.#holder] })
        .catch(() => {});
    });
  }

  async #claim(): Promise<boolean> {
    this.#earlierHolder ??= await this.#replaceRecordedHolder();
    const renewal = new Renewal();
    try {
      const rows = await this.#table.write({
        sql: `INSERT INTO poolwright_lease AS lease VALUES (1, ?, now() + make_interval(secs => ?))
              ON CONFLICT (id) DO UPDATE SET holder = excluded.holder, expires = excluded.expires
              WHERE lease.holder IN (excluded.holder, ?) OR lease.expires < now() RETURNING 1`,
        values: [this.#holder, this.#ttlMs / 1000, this.#earlierHolder],
      });
      this.#lastRenewal = rows.length > 0 ? renewal : undefined;
      return this.isHeld();
    } finally {
      clearTimeout(this.#timer);
      if (this.isHeld()) this.#timer = setTimeout(() => this.#renew(), this.#ttlMs / RENEWALS_PER_TTL).unref();
    }
  }

  /**
   * The holder that last used this folder is dead, so its lease need not run out. The place is part of the record,
   * because a copy of the folder proves nothing about the daemon on the original.
   */
  async #replaceRecordedHolder(): Promise<string> {
    const place = `${hostname()} ${this.#file} `;
    const earlier = (await readFile(this.#file, "utf8").catch(undefinedIfMissing)) ?? "";
    await replacePrivateFile(this.#file, place + this.#holder);
    return earlier.startsWith(place) ? earlier.slice(place.length) : "";
  }

  /** A renewal that fails is tried again for as long as the lease lasts. */
  #renew(): void {
    this.#oneAtATime(async () => this.isHeld() && this.#claim()).catch(() => {});
  }
}
