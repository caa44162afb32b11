import { unknownName } from "../config/parsing/nearest.js";
import { InputError } from "../model/problems.js";
import type { PoolEntry, PoolSpec } from "../ports/pool-spec.js";
import type { Pools } from "../ports/pools.js";
import { usesTaskService } from "../queues/declarations.js";

const FRESH_FOR_MS = 1000;

/** Finds the queue of a pool, fast enough for every request of every worker. */
export class PoolLookup {
  readonly #pools: Pools;
  /** The last valid spec of each pool, because the workers of a pool whose file has become invalid work on. */
  readonly #specs = new Map<string, PoolSpec>();
  #reading: Promise<unknown> = Promise.resolve();
  #readAtMs = Number.NEGATIVE_INFINITY;

  constructor(pools: Pools) {
    this.#pools = pools;
  }

  async queueOf(pool: string): Promise<string | undefined> {
    if (performance.now() - this.#readAtMs > FRESH_FOR_MS) this.#reading = this.#read().catch(() => {});
    if (!this.#specs.has(pool)) await this.#reading;
    return this.#specs.get(pool)?.queue;
  }

  /** The pool as it is defined now, if its tasks are the embedded service's. */
  async embedded(pool: string): Promise<PoolSpec> {
    const entries = await this.#read();
    const entry = entries.find(({ name }) => name === pool);
    const names = entries.map(({ name }) => name);
    if (!entry) throw new InputError(names.length > 0 ? unknownName("pool", pool, names) : "there are no pools");
    if (!entry.spec) throw new InputError(`pool ${pool} is excluded: ${entry.excluded}`);
    if (usesTaskService(entry.spec.source)) return entry.spec;
    throw new InputError(`pool ${pool} takes its tasks from ${entry.spec.source.type}: give it \`source: embedded\``);
  }

  async #read(): Promise<readonly PoolEntry[]> {
    this.#readAtMs = performance.now();
    const entries = await this.#pools.read(Date.now());
    for (const { name, spec } of entries) if (spec) this.#specs.set(name, spec);
    return entries;
  }
}
