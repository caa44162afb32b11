import { existsSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { InputError, messageOf } from "../../model/problems.js";
import type { PoolEntry } from "../../ports/pool-spec.js";
import type { Pools } from "../../ports/pools.js";
import { systemCause } from "../parsing/text-file.js";
import type { Settings } from "../settings/settings.js";
import { Artifacts } from "./artifacts.js";
import { MAX_POOLS } from "./pool-fields.js";
import { withOpenWindows } from "./schedule-fields.js";
import { type PoolContext, readWorkerFile, WORKER_FILE, type WorkerFile } from "./worker-file.js";

type FolderSettings = PoolContext & Pick<Settings, "poolsDir">;

/** A pool's folder: its file, or what is wrong with it. */
type Loaded = { readonly name: string; readonly stamp?: string } & (
  | { readonly file: WorkerFile }
  | { readonly file?: undefined; readonly problem: string }
);

/** The pools in `pools.dir`. Each read looks at every file, and parses only those that have changed. */
export class PoolsFolder implements Pools {
  readonly #artifacts = new Artifacts();
  #settings: FolderSettings;
  #loaded = new Map<string, Loaded>();

  constructor(settings: FolderSettings) {
    this.#settings = settings;
  }

  configure(settings: FolderSettings): void {
    this.#settings = settings;
    this.#loaded = new Map();
  }

  async read(nowMs: number): Promise<PoolEntry[]> {
    const found = await Promise.all((await this.#names()).map((name) => this.#load(name)));
    const pools = found.filter((pool) => pool !== undefined);
    this.#loaded = new Map(pools.map((pool) => [pool.name, pool]));
    this.#artifacts.keepOnly(new Set(pools.map(({ file }) => file?.spec.artifact)));
    return Promise.all(pools.map((pool) => this.#entryOf(pool, nowMs)));
  }

  /** The valid files that the last read found. */
  files(): WorkerFile[] {
    return [...this.#loaded.values()].flatMap(({ file }) => file ?? []);
  }

  /** What the last read found wrong with the others, one line each. */
  problems(): string[] {
    return [...this.#loaded.values()].flatMap((pool) => (pool.file ? [] : pool.problem.split("\n")));
  }

  /** Those of the valid files that the last read found. */
  warnings(): string[] {
    return this.files().flatMap(({ warnings }) => warnings);
  }

  async #names(): Promise<string[]> {
    const { poolsDir } = this.#settings;
    const entries = await readdir(poolsDir, { withFileTypes: true }).catch((error) => {
      throw new InputError(`pools.dir ${poolsDir} cannot be read: ${systemCause(error)}`);
    });
    const names = entries.filter((entry) => !entry.isFile()).map(({ name }) => name);
    if (names.length > MAX_POOLS) throw new InputError(`${poolsDir} has more than the limit of ${MAX_POOLS} pools`);
    return names.sort();
  }

  async #load(name: string): Promise<Loaded | undefined> {
    const path = join(this.#settings.poolsDir, name, WORKER_FILE);
    let stamp: string;
    try {
      const stats = await stat(path);
      if (!stats.isFile()) return { name, problem: `${path} is not a file` };
      stamp = `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
    } catch (error) {
      // Tools keep folders such as `.git` beside the pools.
      const isPool = !/^(\.|lost\+found$|node_modules$)/.test(name) && (error as { code?: string }).code !== "ENOTDIR";
      if (!isPool) return undefined;
      const hint = existsSync(path.replace(/yml$/, "yaml")) ? `; rename worker.yaml to ${WORKER_FILE}` : "";
      return { name, problem: `${path} cannot be read: ${systemCause(error)}${hint}` };
    }
    const known = this.#loaded.get(name);
    if (known?.stamp === stamp) return known;
    try {
      return { name, stamp, file: readWorkerFile(path, this.#settings) };
    } catch (error) {
      return { name, stamp, problem: messageOf(error) };
    }
  }

  async #entryOf(pool: Loaded, nowMs: number): Promise<PoolEntry> {
    const { name } = pool;
    if (!pool.file) return { name, excluded: `${WORKER_FILE} is invalid: ${pool.problem.replaceAll("\n", "; ")}` };
    const spec = withOpenWindows(pool.file.spec, pool.file.windows, nowMs);
    return { name, spec, excluded: spec.artifact && (await this.#artifacts.problemWith(spec.artifact, nowMs)) };
  }
}
