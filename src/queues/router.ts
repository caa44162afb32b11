import { setTimeout as sleep } from "node:timers/promises";
import type { Problem } from "../model/problems.js";
import type { PoolSpec } from "../ports/pool-spec.js";
import type { Ending, QueueReading, Queues } from "../ports/queues.js";
import { openSource, type SourceOptions } from "./open.js";
import { unknownReading } from "./readings.js";

/** How long an iteration waits for a source that failed last time. Its answer may still clear it for the next. */
const PATIENCE_AFTER_FAILURE_MS = 1_000;

interface Source {
  readonly queues: Queues;
  /** Why its last read failed. */
  failure?: QueueReading | undefined;
  /** Reads that have not ended, which an iteration may have stopped waiting for. */
  pendingReads: number;
}

type Readings = ReadonlyMap<string, QueueReading>;

/** One `Queues` over every pool's own source. A source that fails or hangs affects only its pools. */
export class QueueRouter implements Queues {
  readonly #options: SourceOptions;
  readonly #sources = new Map<string, Source>();

  constructor(options: SourceOptions) {
    this.#options = options;
  }

  /** Never rejects. Closes the sources that none of `pools` uses. */
  async read(pools: readonly PoolSpec[]): Promise<Readings> {
    const groups = this.#group(pools);
    const [readings] = await Promise.all([
      Promise.all([...groups].map(([source, served]) => readSource(source, served))),
      this.#closeWhere((source) => !groups.has(source)),
    ]);
    return new Map(readings.flat());
  }

  redelivers(pool: PoolSpec): boolean {
    return this.#sourceOf(pool).queues.redelivers(pool);
  }

  async workerEnded(workerId: string, ending: Ending): Promise<void> {
    await this.#options.embedded?.workerEnded?.(workerId, ending);
  }

  async check(pools: readonly PoolSpec[]): Promise<Problem[]> {
    return (await Promise.all([...this.#group(pools)].map(([{ queues }, served]) => queues.check(served)))).flat();
  }

  close(): Promise<void> {
    return this.#closeWhere(() => true);
  }

  #sourceOf(pool: PoolSpec): Source {
    const { type, url, vhost = "/" } = pool.source;
    const key = type === "embedded" ? type : JSON.stringify([type, url, vhost]);
    const source = this.#sources.get(key) ?? { queues: openSource(pool.source, this.#options), pendingReads: 0 };
    this.#sources.set(key, source);
    return source;
  }

  #group(pools: readonly PoolSpec[]): Map<Source, PoolSpec[]> {
    const groups = new Map<Source, PoolSpec[]>();
    for (const pool of pools) {
      const source = this.#sourceOf(pool);
      if (!groups.get(source)?.push(pool)) groups.set(source, [pool]);
    }
    return groups;
  }

  async #closeWhere(isUnused: (source: Source) => boolean): Promise<void> {
    const unused = [...this.#sources].filter(([, source]) => isUnused(source));
    for (const [key] of unused) this.#sources.delete(key);
    const owned = unused.map(([, { queues }]) => queues).filter((queues) => queues !== this.#options.embedded);
    await Promise.allSettled(owned.map((queues) => queues.close()));
  }
}

async function readSource(source: Source, pools: readonly PoolSpec[]): Promise<[string, QueueReading][]> {
  let readings: Readings | undefined;
  if (!source.failure) readings = await attempt(source, pools);
  else if (source.pendingReads === 0) {
    const patience = sleep(PATIENCE_AFTER_FAILURE_MS, undefined, { ref: false });
    readings = await Promise.race([attempt(source, pools), patience]);
  }
  const absent = source.failure ?? unknownReading("its queue source gave no figures");
  return pools.map(({ name }) => [name, readings?.get(name) ?? absent]);
}

async function attempt(source: Source, pools: readonly PoolSpec[]): Promise<Readings | undefined> {
  source.pendingReads++;
  try {
    const readings = await source.queues.read(pools);
    source.failure = undefined;
    return readings;
  } catch (error) {
    source.failure = unknownReading(error);
    return undefined;
  } finally {
    source.pendingReads--;
  }
}
