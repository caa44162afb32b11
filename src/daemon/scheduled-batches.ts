import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { DAY_MS } from "../config/parsing/time-zone.js";
import type { PoolsFolder } from "../config/pools/pools-folder.js";
import type { ScheduledBatch } from "../config/pools/schedule-fields.js";
import { replacePrivateFile, undefinedIfMissing } from "../files/replace.js";
import { refuseNewerFormat } from "../model/format-version.js";
import { messageOf } from "../model/problems.js";
import type { PoolSpec } from "../ports/pool-spec.js";

const VERSION = 1;
const RETRY_MS = 10_000;
const FORGET_AFTER_MS = 400 * DAY_MS;
const fileSchema = z.object({ version: z.int(), settledUntil: z.array(z.tuple([z.string(), z.number()])).catch([]) });

export interface DueBatch {
  readonly pool: PoolSpec;
  readonly batch: ScheduledBatch;
  readonly dueAtMs: number;
}

export interface ScheduleParts {
  readonly stateDir: string;
  /** Does nothing for a batch that the store already has, which a daemon may have submitted just before it died. */
  submit(due: DueBatch): Promise<void>;
  warn(message: string): void;
}

export interface Moment {
  readonly nowMs: number;
  readonly leads: boolean;
  /** How long the store remembers a batch. */
  readonly retentionMs: number;
}

/** Submits each scheduled batch once. Of the times that were missed while no daemon led, it makes up the last. */
export class ScheduledBatches {
  readonly #parts: ScheduleParts;
  readonly #file: string;
  /** By schedule: no time up to this one is owed. It starts when the schedule is first seen, or has changed. */
  #settledUntil = new Map<string, number>();
  readonly #failures = new Map<string, { readonly atMs: number; readonly message: string }>();

  constructor(parts: ScheduleParts) {
    this.#parts = parts;
    this.#file = join(parts.stateDir, "schedules.json");
  }

  /** Rejects with an `InputError` for a file of a newer version. */
  async load(): Promise<void> {
    const text = await readFile(this.#file, "utf8").catch(undefinedIfMissing);
    if (text === undefined) return;
    let stored: z.output<typeof fileSchema>;
    try {
      stored = fileSchema.parse(JSON.parse(text));
    } catch {
      return this.#parts.warn(`${this.#file} is damaged, so scheduled batches that were missed are not made up`);
    }
    refuseNewerFormat(this.#file, stored.version, VERSION);
    this.#settledUntil = new Map(stored.settledUntil);
  }

  async advance(pools: Pick<PoolsFolder, "files">, moment: Moment): Promise<void> {
    const before = JSON.stringify([...this.#settledUntil]);
    const files = pools.files();
    // A pool whose file is invalid or unreadable for a while must not forget what it is owed.
    const isKept = ([key, settledMs]: [string, number]): boolean =>
      moment.nowMs - settledMs < FORGET_AFTER_MS && !files.some(({ spec }) => key.startsWith(`${spec.name}/`));
    const next = new Map([...this.#settledUntil].filter(isKept));
    for (const { spec: pool, batches } of files) {
      for (const batch of batches) {
        const key = `${pool.name}/${batch.name} at ${batch.at.cron}`;
        const settledMs = this.#settledUntil.get(key) ?? moment.nowMs;
        const due = { pool, batch, dueAtMs: batch.at.lastInstantMs(batch.zone, moment.nowMs) };
        const isSettled = due.dueAtMs > settledMs && moment.leads && (await this.#submitOrSkip(key, due, moment));
        next.set(key, isSettled ? due.dueAtMs : settledMs);
      }
    }
    this.#settledUntil = next;
    if (JSON.stringify([...next]) === before) return;
    await replacePrivateFile(this.#file, JSON.stringify({ version: VERSION, settledUntil: [...next] }));
  }

  async #submitOrSkip(key: string, due: DueBatch, { nowMs, retentionMs }: Moment): Promise<boolean> {
    const what = `the scheduled batch ${due.pool.name}/${due.batch.name} of ${new Date(due.dueAtMs).toISOString()}`;
    const failure = this.#failures.get(key);
    if (failure && Math.abs(nowMs - failure.atMs) < RETRY_MS) return false;
    try {
      // Past the retention, the store could no longer say whether another daemon has submitted it.
      if (nowMs - due.dueAtMs <= Math.min(DAY_MS, retentionMs)) await this.#parts.submit(due);
      else this.#parts.warn(`it is too late to make up ${what}, which only another daemon may have submitted`);
      this.#failures.delete(key);
      return true;
    } catch (error) {
      const message = `${what} cannot be submitted, and will be tried again: ${messageOf(error)}`;
      if (message !== failure?.message) this.#parts.warn(message);
      this.#failures.set(key, { atMs: nowMs, message });
      return false;
    }
  }
}
