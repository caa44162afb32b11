import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { replaceUnflushed } from "../../files/replace.js";
import { refuseNewerFormat } from "../../model/format-version.js";

const VERSION = 1;

const recordSchema = z.object({
  id: z.string().regex(/^[a-z0-9-]+$/),
  pool: z.string(),
  node: z.string(),
  shape: z.object({ cpu: z.number(), memoryMb: z.number(), gpu: z.number() }),
  revision: z.string(),
  index: z.int().min(0).optional(),
  pillSignal: z.string(),
  // Signals to 0, 1 and their negatives would reach processes that are not ours.
  pid: z.int().min(2),
  bornAtMs: z.number().optional(),
  pilledAtMs: z.number().optional(),
  phase: z.enum(["running", "stopping", "exited", "failed", "lost"]),
  detail: z.string().optional(),
});

/** All that a later daemon needs to adopt a worker. It holds no command and no environment. */
export type WorkerRecord = z.infer<typeof recordSchema>;

/** One file a worker. They are not flushed to disk: what loses them also ends the workers. */
export class Records {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** `damaged` lists the files that hold no record. Throws for a record that a newer version wrote. */
  load(): { records: WorkerRecord[]; damaged: string[] } {
    const records: WorkerRecord[] = [];
    const damaged: string[] = [];
    for (const name of existsSync(this.#folder) ? readdirSync(this.#folder) : []) {
      if (!name.endsWith(".json")) continue;
      const file = join(this.#folder, name);
      const record = readRecord(file);
      if (record && name === `${record.id}.json`) records.push(record);
      else if (existsSync(file)) damaged.push(file);
    }
    return { records, damaged };
  }

  save(record: WorkerRecord): void {
    const file = join(this.#folder, `${record.id}.json`);
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const text = JSON.stringify({ version: VERSION, ...record });
    replaceUnflushed(file, (draft) => writeFileSync(draft, text, { mode: 0o600 }));
  }

  delete(workerId: string): void {
    rmSync(join(this.#folder, `${workerId}.json`), { force: true });
  }
}

function readRecord(file: string): WorkerRecord | undefined {
  let value: unknown;
  try {
    value = JSON.parse(readFileSync(file, "utf8"));
  } catch (error) {
    // The daemon may have deleted it since the folder was listed.
    if (error instanceof SyntaxError || (error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
  const version = z.object({ version: z.number() }).safeParse(value).data?.version ?? 0;
  refuseNewerFormat(file, version, VERSION);
  return version === VERSION ? recordSchema.safeParse(value).data : undefined;
}
