import { JOURNAL_VERSION, readJournal } from "../journal/journal.js";
import { fromExactJson } from "../journal/log.js";
import { type JournalReader, queryJournal } from "../journal/query.js";
import { refuseNewerFormat } from "../model/format-version.js";
import { type DaemonFlags, withDaemon } from "./daemon-client.js";
import { settingsFrom } from "./settings-flags.js";

/** Reads the journal in `state.dir`, which needs no daemon, or with `--url` that of a running daemon. */
export async function withJournal<T>(flags: DaemonFlags, use: (read: JournalReader) => Promise<T>): Promise<T> {
  if (flags.url?.length) {
    return withDaemon(flags, (daemon) =>
      use(async (query) => {
        const { body } = await daemon.request("GET", "/api/journal", { query });
        const { version, entries } = fromExactJson<{ version: number; entries?: never[] }>(JSON.stringify(body));
        if (!entries) throw new Error("what answered is not Poolwright");
        refuseNewerFormat("the daemon's journal", version, JOURNAL_VERSION);
        return entries;
      }),
    );
  }
  const journal = readJournal(settingsFrom(flags).stateDir);
  try {
    return await use(async (query) => queryJournal(journal, query));
  } finally {
    journal.close();
  }
}
