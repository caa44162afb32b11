import { unknownName } from "../config/parsing/nearest.js";
import { findPool } from "../config/pools/find-pool.js";
import { InputError } from "../model/problems.js";
import { type PoolEntry, type PoolSpec, queuesOf } from "../ports/pool-spec.js";
import type { Pools } from "../ports/pools.js";
import { usesTaskService } from "../queues/declarations.js";
import type { TaskPool } from "./settings.js";

const FRESH_FOR_MS = 1000;

/** Finds the queues of a pool, fast enough for every request of every worker. */
export class PoolLookup {
  readonly #pools: Pools;
  /** The last valid spec of each pool, because the workers of a pool whose file has become invalid work on. */
  readonly #specs = new Map<string, PoolSpec>();
  #reading: Promise<unknown> = Promise.resolve();
  #readAtMs = Number.NEGATIVE_INFINITY;

  constructor(pools: Pools) {
    this.#pools = pools;
  }

  async specOf(pool: string): Promise<PoolSpec | undefined> {
    if (performance.now() - this.#readAtMs > FRESH_FOR_MS) this.#reading = this.#read().catch(() => {});
    if (!this.#specs.has(pool)) await this.#reading;
    return this.#specs.get(pool);
  }

  /** The pool as it is defined now, if its tasks are the embedded service's. Tasks go to `queue`, or to its first. */
  async embedded(pool: string, queue?: string): Promise<TaskPool> {
    const spec = findPool(await this.#read(), pool);
    const { source, deadlineMs } = spec;
    if (!usesTaskService(source)) {
      throw new InputError(`pool ${pool} takes its tasks from ${source.type}: give it \`source: embedded\``);
    }
    const queues = queuesOf(spec);
    if (queue !== undefined && !queues.includes(queue)) {
      throw new InputError(`pool ${pool}: ${unknownName("queue", queue, queues)}`);
    }
    return { name: pool, queue: queue ?? spec.queue, deadlineMs };
  }

  async #read(): Promise<readonly PoolEntry[]> {
    this.#readAtMs = performance.now();
    const entries = await this.#pools.read(Date.now());
    for (const { name, spec } of entries) if (spec) this.#specs.set(name, spec);
    return entries;
  }
}
