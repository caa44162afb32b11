import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { replacePrivateFile, undefinedIfMissing } from "../files/replace.js";
import { refuseNewerFormat } from "../model/format-version.js";

const VERSION = 1;
const KEPT_IN_EACH_POOL = 20;

const failedWorker = z.object({
  id: z.string(),
  /** Its name, where it has one. */
  node: z.string(),
  /** When the failure was seen. */
  atMs: z.number(),
  cause: z.string(),
  stdout: z.string(),
  stderr: z.string(),
});
export type FailedWorker = z.infer<typeof failedWorker>;

const storedFile = z.object({ version: z.number(), workers: z.array(failedWorker).catch([]) });

/** The end of the output of each pool's latest failed workers, in a file for each pool. */
export class FailedWorkers {
  readonly #folder: string;

  constructor(stateDir: string) {
    this.#folder = join(stateDir, "failed-workers");
  }

  /** The oldest first. A damaged file counts as empty: it only explains, and the next failure replaces it. */
  async of(pool: string): Promise<FailedWorker[]> {
    const file = this.#fileOf(pool);
    const text = await readFile(file, "utf8").catch(undefinedIfMissing);
    let stored: z.infer<typeof storedFile> | undefined;
    try {
      stored = storedFile.parse(JSON.parse(text ?? ""));
    } catch {
      return [];
    }
    refuseNewerFormat(file, stored.version, VERSION);
    return stored.workers;
  }

  async add(pool: string, failed: readonly FailedWorker[]): Promise<void> {
    const earlier = await this.of(pool);
    const fresh = failed.filter(({ id }) => !earlier.some((known) => known.id === id));
    const workers = [...earlier, ...fresh].slice(-KEPT_IN_EACH_POOL);
    await replacePrivateFile(this.#fileOf(pool), JSON.stringify({ version: VERSION, pool, workers }));
  }

  /** A pool's name comes from the cluster here, and may be any text. */
  #fileOf(pool: string): string {
    return join(this.#folder, `${createHash("sha256").update(pool).digest("hex").slice(0, 16)}.json`);
  }
}
