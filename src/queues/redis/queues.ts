import type { Problem } from "../../model/problems.js";
import { type PoolSpec, REDIS_KINDS } from "../../ports/pool-spec.js";
import type { QueueReading, Queues } from "../../ports/queues.js";
import { problemsByMessage, readingProblems, unknownReading } from "../readings.js";
import { bullmq } from "./bullmq.js";
import { celery } from "./celery.js";
import { Connection } from "./connection.js";
import { list } from "./list.js";
import { type Layout, Round } from "./round.js";
import { stream } from "./stream.js";

const LAYOUTS: Record<(typeof REDIS_KINDS)[number], Layout> = { bullmq, celery, stream, list };

export interface RedisOptions {
  readonly url: string;
  readonly timeoutMs?: number | undefined;
}

type Finding = Awaited<ReturnType<Layout["read"]>> & { readonly pool: string };

/**
 * The queues of one Redis database, read in at most two round trips however many there are.
 * Redis drops empty keys and may restart empty, so no queue ever reads as `missing`.
 */
export class RedisQueues implements Queues {
  readonly #connection: Connection;

  constructor({ url, timeoutMs }: RedisOptions) {
    this.#connection = new Connection(url, timeoutMs);
  }

  read(pools: readonly PoolSpec[]): Promise<ReadonlyMap<string, QueueReading>> {
    return this.#find(pools).then(readingsOf);
  }

  redelivers(pool: PoolSpec): boolean {
    return pool.source.kind !== undefined && LAYOUTS[pool.source.kind].redelivers(pool);
  }

  async check(pools: readonly PoolSpec[]): Promise<Problem[]> {
    const finding = this.#find(pools);
    const errors = await readingProblems(pools, finding.then(readingsOf));
    const messages = (await finding.catch(() => [])).flatMap(({ pool, advice = [] }) =>
      advice.map((message) => [pool, message] as const),
    );
    return [...errors, ...problemsByMessage("warning", messages)];
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  #find(pools: readonly PoolSpec[]): Promise<Finding[]> {
    return this.#connection.use((send) => {
      const round = new Round(this.#connection.label, send);
      return Promise.all(pools.map((pool) => find(pool, round)));
    });
  }
}

async function find(pool: PoolSpec, round: Round): Promise<Finding> {
  try {
    if (!pool.source.kind) throw new Error(`a Redis queue needs source.kind: ${REDIS_KINDS.join(", ")}`);
    return { pool: pool.name, ...(await LAYOUTS[pool.source.kind].read(pool, round)) };
  } catch (error) {
    return { pool: pool.name, reading: unknownReading(error) };
  }
}

function readingsOf(findings: readonly Finding[]): Map<string, QueueReading> {
  return new Map(findings.map(({ pool, reading }) => [pool, reading]));
}
