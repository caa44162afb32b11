import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { replacePrivateFile, undefinedIfMissing } from "../files/replace.js";
import type { Lease } from "../ports/lease.js";
import { PostgresTable } from "./postgres-table.js";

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
  #earlierHolder: string | undefined;
  #renewedAt: { readonly monotonicMs: number; readonly wallMs: number } | undefined;
  #renewal: NodeJS.Timeout | undefined;
  #latest: Promise<unknown> = Promise.resolve();

  constructor({ url, stateDir, ttlMs = DEFAULT_TTL_MS }: PostgresLeaseOptions) {
    this.#table = new PostgresTable(url, "poolwright_lease", "holder TEXT NOT NULL, expires TIMESTAMPTZ NOT NULL");
    this.#ttlMs = ttlMs;
    this.#file = join(stateDir, "postgres-lease");
  }

  async acquire(): Promise<boolean> {
    return this.isHeld() || this.#oneAtATime(() => this.#claim());
  }

  /** The monotonic clock stands still while a machine is suspended, so the wall clock must agree. */
  isHeld(): boolean {
    if (!this.#renewedAt) return false;
    const ageMs = Math.max(performance.now() - this.#renewedAt.monotonicMs, Date.now() - this.#renewedAt.wallMs);
    return ageMs < this.#ttlMs * TRUSTED_SHARE;
  }

  release(): Promise<void> {
    return this.#oneAtATime(async () => {
      if (!this.#renewedAt) return;
      this.#renewedAt = undefined;
      clearTimeout(this.#renewal);
      // If this fails, the row expires by itself.
      await this.#table
        .write({ sql: "DELETE FROM poolwright_lease WHERE holder = ?", values: [this.#holder] })
        .catch(() => {});
    });
  }

  #oneAtATime<T>(step: () => Promise<T>): Promise<T> {
    const outcome = this.#latest.then(step);
    this.#latest = outcome.catch(() => {});
    return outcome;
  }

  async #claim(): Promise<boolean> {
    this.#earlierHolder ??= await this.#replaceRecordedHolder();
    const askedAt = { monotonicMs: performance.now(), wallMs: Date.now() };
    try {
      const rows = await this.#table.write({
        sql: `INSERT INTO poolwright_lease AS lease VALUES (1, ?, now() + make_interval(secs => ?))
              ON CONFLICT (id) DO UPDATE SET holder = excluded.holder, expires = excluded.expires
              WHERE lease.holder IN (excluded.holder, ?) OR lease.expires < now() RETURNING 1`,
        values: [this.#holder, this.#ttlMs / 1000, this.#earlierHolder],
      });
      this.#renewedAt = rows.length > 0 ? askedAt : undefined;
      return this.isHeld();
    } finally {
      clearTimeout(this.#renewal);
      if (this.isHeld()) this.#renewal = setTimeout(() => this.#renew(), this.#ttlMs / RENEWALS_PER_TTL).unref();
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
