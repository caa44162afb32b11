import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { refuseNewerFormat } from "../model/format-version.js";
import { InputError } from "../model/problems.js";
import type { Action, Decision } from "./decisions.js";
import type { Sample, Setup } from "./history.js";
import { Log } from "./log.js";
import type { OtherJobs } from "./other-jobs.js";
import { Summaries, type SummaryLog } from "./summaries.js";

export const JOURNAL_VERSION = 1;

const FILE_NAME = "journal.db";
const MB = 1024 * 1024;
const SUMMARY_MINUTES = [1, 5, 30];
const DAMAGED = ["SQLITE_NOTADB", "SQLITE_CORRUPT"];

export interface Entries {
  readonly decisions: Decision;
  readonly actions: Action;
  readonly samples: Sample;
  readonly setups: Setup;
  readonly otherJobs: OtherJobs;
}

export type Logs = { readonly [Name in keyof Entries]: Log<Entries[Name]> };

/** What the daemon decided and what load it saw. The scaler never reads it, so losing it disturbs no worker. */
export interface Journal extends Logs {
  /** Only for the daemon that writes the journal, which adds their tables to one that has none. */
  readonly summaries: Summaries;
  close(): void;
}

/** Opens or creates the journal in `stateDir`, or keeps one in memory. A damaged file is set aside. */
export function openJournal(stateDir: string | undefined, warn: (message: string) => void): Journal {
  if (stateDir === undefined) return connect(":memory:", "write");
  const file = join(stateDir, FILE_NAME);
  mkdirSync(stateDir, { recursive: true, mode: 0o700 });
  try {
    return connect(file, "write");
  } catch (error) {
    if (!isDamage(error)) throw error;
    renameSync(file, `${file}.damaged`);
    for (const suffix of ["-wal", "-shm"]) rmSync(file + suffix, { force: true });
    warn(`${file} is damaged. It is now ${file}.damaged, and the history starts afresh`);
    return connect(file, "write");
  }
}

/** Opens the journal of a daemon that is running or has run. */
export function readJournal(stateDir: string): Journal {
  const file = join(stateDir, FILE_NAME);
  if (!existsSync(file)) {
    throw new InputError(`no daemon has kept a history in ${stateDir}. Name its settings with --config, or give --url`);
  }
  try {
    return connect(file, "read");
  } catch (error) {
    throw isDamage(error) ? new InputError(`${file} is damaged. The daemon starts a new one when it restarts`) : error;
  }
}

function isDamage(error: unknown): boolean {
  return error instanceof Error && "code" in error && DAMAGED.includes(String(error.code));
}

function connect(file: string, mode: "read" | "write"): Journal {
  const database = new Database(file);
  const logs: Logs = {
    decisions: new Log(database, "decisions", 64 * MB),
    actions: new Log(database, "actions", 4 * MB),
    samples: new Log(database, "samples", 128 * MB),
    setups: new Log(database, "setups", 16 * MB),
    otherJobs: new Log(database, "other_jobs", 8 * MB),
  };
  const summaryLogs = SUMMARY_MINUTES.map(
    (minutes): SummaryLog => ({ stepMs: minutes * 60_000, log: new Log(database, `summaries_${minutes}m`, 8 * MB) }),
  );
  try {
    database.exec("PRAGMA busy_timeout = 2000");
    const { user_version: version } = database.prepare("PRAGMA user_version").get() as { user_version: number };
    refuseNewerFormat(file, version, JOURNAL_VERSION);
    if (mode === "write") {
      // A power cut may lose the last entries, but no iteration waits for the disk.
      database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
      for (const log of [...Object.values(logs), ...summaryLogs.map(({ log }) => log)]) log.createTable();
      database.exec(`PRAGMA user_version = ${JOURNAL_VERSION}`);
    } else {
      for (const log of Object.values(logs)) log.readAsEmptyIfAbsent();
    }
  } catch (error) {
    database.close();
    throw error;
  }
  return { ...logs, summaries: new Summaries(logs.samples, summaryLogs), close: () => database.close() };
}
