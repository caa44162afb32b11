import { z } from "zod";
import type { Entries, Logs } from "./journal.js";
import type { Entry } from "./log.js";

const count = z.coerce.number<number>().int().nonnegative();

/** Asks for one entry by `id`, for the `latest` few, or for a page of those since `fromMs`. */
export const journalQuery = z
  .object({
    log: z.enum(["decisions", "actions", "samples", "setups", "otherJobs"]),
    id: count.optional(),
    latest: count.max(1000).optional(),
    fromMs: count.optional(),
    afterId: count.optional(),
  })
  .refine(({ log, latest = 0 }) => log === "actions" || latest <= 1, "only of actions can more than the latest be had");

type Query<Name extends keyof Entries> = Omit<z.infer<typeof journalQuery>, "log"> & { readonly log: Name };

/** A journal on this machine, or behind a daemon's API. */
export type JournalReader = <Name extends keyof Entries>(query: Query<Name>) => Promise<Entry<Entries[Name]>[]>;

export function queryJournal<Name extends keyof Entries>(logs: Logs, query: Query<Name>): Entry<Entries[Name]>[] {
  const log = logs[query.log];
  if (query.id !== undefined) return [log.get(query.id)].filter((entry) => entry !== undefined);
  return query.latest === undefined ? log.page(query.fromMs ?? 0, query.afterId ?? 0) : log.latest(query.latest);
}

/** Every entry since the one that was in force at `fromMs`. */
export async function* entriesSince<Name extends keyof Entries>(
  read: JournalReader,
  log: Name,
  fromMs: number,
): AsyncGenerator<Entry<Entries[Name]>> {
  for (let afterId: number | undefined = 0; afterId !== undefined; ) {
    const page: Entry<Entries[Name]>[] = await read({ log, fromMs, afterId });
    yield* page;
    afterId = page.at(-1)?.id;
  }
}
