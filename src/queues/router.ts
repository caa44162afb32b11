import type { Problem } from "../model/problems.js";
import type { PoolSpec, QueueSource } from "../ports/pool-spec.js";
import type { Ending, QueueReading, Queues, Staffing } from "../ports/queues.js";
import { BrokerConnection } from "./connection.js";
import { brokerOf, connectionOf, typeOf } from "./declarations.js";
import { type PoolQueue, poolQueues } from "./pools/catalog.js";
import { listFailed, type PoolFailures, retryFailed } from "./pools/failed.js";
import { problemsByMessage } from "./pools/problems.js";
import { PoolReadings } from "./pools/readings.js";
import type { BrokerOptions, Queue, QueueReport } from "./source.js";

const REQUEST_TIMEOUT_MS = 10_000;

type Reports = ReadonlyMap<Queue, QueueReport>;

/** One `Queues` over every pool's own source. A source that fails or hangs affects only its pools. */
export class QueueRouter implements Queues {
  readonly #options: BrokerOptions;
  readonly #connections = new Map<string, BrokerConnection>();
  readonly #readings = new PoolReadings();
  /** By queue id, what its broker last showed. It still holds while the broker is down. */
  readonly #redelivery = new Map<string, boolean>();

  constructor({
    timeoutMs = REQUEST_TIMEOUT_MS,
    ...options
  }: Omit<BrokerOptions, "timeoutMs"> & { timeoutMs?: number }) {
    this.#options = { ...options, timeoutMs };
  }

  /** Never rejects. Closes the connections that none of `pools` uses. */
  async read(
    pools: readonly PoolSpec[],
    staffing?: () => Promise<Staffing | undefined>,
  ): Promise<ReadonlyMap<string, QueueReading>> {
    const groups = this.#group(pools);
    const [reports] = await Promise.all([this.#read(groups), this.#closeWhere((each) => !groups.has(each))]);
    return this.#readings.from(reports, pools, await staffing?.());
  }

  redelivers(pool: PoolSpec): boolean {
    const declared = typeOf(pool.source).redelivers(pool.source);
    return poolQueues(pool).served.every(({ id }) => this.#redelivery.get(id) ?? declared);
  }

  brokerOf({ source }: PoolSpec): string {
    return brokerOf(source);
  }

  async workerEnded(workerId: string, ending: Ending): Promise<void> {
    await this.#options.tasks?.workerEnded?.(workerId, ending);
  }

  async check(pools: readonly PoolSpec[], staffing?: Promise<Staffing | undefined>): Promise<Problem[]> {
    const groups = this.#group(pools);
    const [reports, advice] = await Promise.all([this.#read(groups), adviceOn(groups)]);
    const readings = new PoolReadings().from(reports, pools, await staffing);
    const errors = pools.map((pool) => {
      const found = poolQueues(pool).served.flatMap((queue) => reports.get(queue)?.reading ?? []);
      return [pool.name, found.flatMap((reading) => (reading.kind === "known" ? [] : reading.cause))] as const;
    });
    const warnings = pools.map((pool) => {
      const reading = readings.get(pool.name);
      const lasting = poolQueues(pool).served.flatMap((queue) => [reports.get(queue)?.advice, advice.get(queue)]);
      const messages = reading?.kind === "known" ? [reading.warnings, ...lasting] : [];
      return [pool.name, messages.flatMap((some) => some ?? [])] as const;
    });
    return [...problemsByMessage("error", errors), ...problemsByMessage("warning", warnings)];
  }

  /** Up to `limit` of the pool's failed tasks, as far as its source shows them. */
  async failed(pool: PoolSpec, limit: number): Promise<PoolFailures> {
    return listFailed(await this.#connectionTo(pool.source).broker(), pool, limit);
  }

  /** Gives how many failed tasks are ready again. */
  async retry(pool: PoolSpec): Promise<number> {
    return retryFailed(await this.#connectionTo(pool.source).broker(), pool);
  }

  close(): Promise<void> {
    return this.#closeWhere(() => true);
  }

  #connectionTo(source: QueueSource): BrokerConnection {
    const key = connectionOf(source);
    const connection = this.#connections.get(key) ?? new BrokerConnection(source, this.#options);
    this.#connections.set(key, connection);
    return connection;
  }

  #group(pools: readonly PoolSpec[]): Map<BrokerConnection, PoolQueue[]> {
    const groups = new Map<BrokerConnection, PoolQueue[]>();
    for (const pool of pools) {
      const { served, deadLetter } = poolQueues(pool);
      const connection = this.#connectionTo(pool.source);
      const queues = groups.get(connection) ?? [];
      queues.push(...served, ...(deadLetter ? [deadLetter] : []));
      groups.set(connection, queues);
    }
    return groups;
  }

  async #read(groups: ReadonlyMap<BrokerConnection, readonly PoolQueue[]>): Promise<Reports> {
    const found = await Promise.all([...groups].map(([connection, queues]) => connection.read(queues)));
    const reports = new Map(found.flatMap((each) => [...each]));
    for (const queue of [...groups.values()].flat()) {
      const redelivers = reports.get(queue)?.redelivers;
      if (redelivers !== undefined) this.#redelivery.set(queue.id, redelivers);
    }
    return reports;
  }

  async #closeWhere(isUnused: (connection: BrokerConnection) => boolean): Promise<void> {
    const unused = [...this.#connections].filter(([, connection]) => isUnused(connection));
    for (const [key] of unused) this.#connections.delete(key);
    await Promise.allSettled(unused.map(([, connection]) => connection.close()));
  }
}

/** A broker that fails here fails to be read as well, and that is reported. */
async function adviceOn(groups: ReadonlyMap<BrokerConnection, readonly Queue[]>) {
  const advice = new Map<Queue, readonly string[] | undefined>();
  await Promise.allSettled(
    [...groups].map(async ([connection, queues]) => {
      const found = await (await connection.broker()).check?.(queues);
      for (const [at, queue] of queues.entries()) advice.set(queue, found?.[at]);
    }),
  );
  return advice;
}
