// What is known of each package of an input, also after its payload is gone. The index is kept in pages among the
// batch's payloads, under the numbers -1, -2 and so on. A batch stored by version 0.1.0 has none.

import { rangeOf } from "../range.js";
import type { Batch } from "../rules/batch.js";
import type { NumberRange } from "../rules/model.js";
import type { PackageOrigin } from "../rules/status.js";
import type { MasterSession } from "../session.js";
import type { TaskStore } from "../store/store.js";
import type { Package } from "./packages.js";

const VERSION = 1;
const PACKAGES_PER_PAGE = 1000;

type Entry = readonly [firstLine: number, lastLine: number, digest?: string] | null;

const pageOf = (number: number): number => -Math.ceil(number / PACKAGES_PER_PAGE);

/** Takes a batch's packages in order. Its pages join the session's next transaction. */
export class IndexWriter {
  readonly #session: MasterSession;
  readonly #batch: string;
  #entries: Entry[] = [];
  #count = 0;

  constructor(session: MasterSession, batch: string) {
    this.#session = session;
    this.#batch = batch;
  }

  add({ lines, digest }: Package): void {
    if (!lines) this.#entries.push(null);
    else this.#entries.push(digest === undefined ? [lines.first, lines.last] : [lines.first, lines.last, digest]);
    if (++this.#count % PACKAGES_PER_PAGE === 0) this.finishPage();
  }

  /** Call after the last package. */
  finishPage(): void {
    if (this.#entries.length === 0) return;
    const bytes = Buffer.from(JSON.stringify({ version: VERSION, entries: this.#entries }));
    const page = { batch: this.#batch, number: pageOf(this.#count), attempt: 0, atMs: this.#session.nowMs(), bytes };
    this.#session.commits.next.blobs.payloads.push(page);
    this.#entries = [];
  }
}

/** By package number, for those that the index has. */
export async function readIndex(
  store: TaskStore,
  batch: string,
  numbers: readonly number[],
): Promise<Map<number, { readonly lines: NumberRange; readonly digest: string | undefined }>> {
  const pages = new Map<number, Entry[]>();
  for (const { number, bytes } of await store.blobs("payloads", batch, [...new Set(numbers.map(pageOf))])) {
    const { version, entries } = JSON.parse(bytes.toString());
    if (version === VERSION) pages.set(number, entries);
  }
  return new Map(
    numbers.flatMap((number) => {
      const entry = pages.get(pageOf(number))?.[(number - 1) % PACKAGES_PER_PAGE];
      return entry ? [[number, { lines: { first: entry[0], last: entry[1] }, digest: entry[2] }] as const] : [];
    }),
  );
}

/** By package number, where they are known. A later stage's package comes from the lines of the first stage's. */
export async function originsOf(
  store: TaskStore,
  batch: Batch,
  numbers: readonly number[],
): Promise<Map<number, PackageOrigin>> {
  const { id, source } = batch.record;
  if (source.kind === "range") return new Map(numbers.map((number) => [number, { numbers: rangeOf(source, number) }]));
  if (source.kind === "results" && !source.allAtOnce && batch.earlierStage)
    return originsOf(store, batch.earlierStage, numbers);
  const entries = source.kind === "stored" ? await readIndex(store, id, numbers) : [];
  return new Map([...entries].map(([number, { lines }]) => [number, { lines }]));
}
