import { createHash } from "node:crypto";
import { copyFile, readFile } from "node:fs/promises";
import { type Adapter, Low } from "lowdb";
import pLimit from "p-limit";
import { replacePrivateFile, undefinedIfMissing } from "../files/replace.js";
import type { Store } from "../ports/store.js";

interface Stored {
  readonly revision: number;
  readonly value: unknown;
}

const NOTHING: Stored = { revision: 0, value: undefined };

/** A digest serves as the revision, so that a file which was edited or damaged has one too. */
const revisionOf = (text: string): number => createHash("sha256").update(text).digest().readUIntBE(0, 6) + 1;
const textOf = (value: unknown): string => `${JSON.stringify(value)}\n`;

/** lowdb's own adapter does not sync, widens the file's mode, and throws on a damaged file. */
function syncingAdapter(file: string): Adapter<Stored> {
  return {
    async read() {
      const text = await readFile(file, "utf8").catch(undefinedIfMissing);
      if (text === undefined) return NOTHING;
      try {
        return { revision: revisionOf(text), value: JSON.parse(text) };
      } catch {
        return { revision: revisionOf(text), value: text };
      }
    },
    write: ({ value }) => replacePrivateFile(file, textOf(value)),
  };
}

/** One JSON file. Between processes, compare-and-set relies on the lock on the state folder. */
export class FileStore implements Store {
  readonly #file: string;
  readonly #db: Low<Stored>;
  readonly #oneAtATime = pLimit(1);

  constructor(file: string) {
    this.#file = file;
    this.#db = new Low(syncingAdapter(file), NOTHING);
  }

  read(): Promise<Stored> {
    return this.#oneAtATime(async () => {
      await this.#db.read();
      return this.#db.data;
    });
  }

  write(value: object, revision: number): Promise<number> {
    return this.#oneAtATime(async () => {
      await this.#db.read();
      if (this.#db.data.revision !== revision) throw new Error(`${this.#file} has changed since it was read`);
      this.#db.data = { revision: revisionOf(textOf(value)), value };
      await this.#db.write();
      return this.#db.data.revision;
    });
  }

  async setAside(): Promise<string> {
    const copy = `${this.#file}.damaged-${new Date().toISOString().replace(/[:.]/g, "-")}`;
    await copyFile(this.#file, copy);
    return copy;
  }
}
