import { formatDuration } from "../../model/format.js";
import type { Problem } from "../../model/problems.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import type { QueueReading, Queues } from "../../ports/queues.js";
import { CELERY_ADVICE, isCeleryAckingEarly } from "../celery.js";
import { problemsByMessage, readingProblems } from "../readings.js";
import { ackTimeoutMs, type Consumer, type QueueView, readingOf } from "./figures.js";
import { Management } from "./management.js";

const DEFAULT_ACK_TIMEOUT_MS = 30 * 60_000;

export interface RabbitMqOptions {
  /** The management API, with user and password. */
  readonly url: string;
  readonly vhost?: string | undefined;
  /** `tasks.max-duration`. */
  readonly maxDurationMs: number;
  readonly timeoutMs?: number | undefined;
}

type Views = ReadonlyMap<string, QueueView>;

/** The queues of one virtual host, read in four requests however many there are. */
export class RabbitMqQueues implements Queues {
  readonly #management: Management;
  readonly #vhost: string;
  readonly #maxDurationMs: number;
  /** Queues whose consumers, when last seen, took tasks without acknowledging them. */
  #autoAcked = new Set<string>();

  constructor({ url, vhost = "/", maxDurationMs, timeoutMs }: RabbitMqOptions) {
    this.#management = new Management(url, vhost, timeoutMs);
    this.#vhost = vhost;
    this.#maxDurationMs = maxDurationMs;
  }

  async read(pools: readonly PoolSpec[]): Promise<ReadonlyMap<string, QueueReading>> {
    return this.#readings(pools, await this.#view());
  }

  redelivers(pool: PoolSpec): boolean {
    return !this.#autoAcked.has(pool.queue) && !isCeleryAckingEarly(pool);
  }

  async check(pools: readonly PoolSpec[]): Promise<Problem[]> {
    const viewing = this.#view();
    const [errors, views, seesWorkers] = await Promise.all([
      readingProblems(
        pools,
        viewing.then((found) => this.#readings(pools, found)),
      ),
      viewing.catch((): Views => new Map()),
      this.#management.seesOtherUsers().catch(() => true),
    ]);
    const advice = pools.flatMap((pool) => {
      const view = views.get(pool.queue);
      return view ? this.#advice(pool, view, seesWorkers).map((message) => [pool.name, message] as const) : [];
    });
    return [...errors, ...problemsByMessage("warning", advice)];
  }

  async close(): Promise<void> {
    this.#management.close();
  }

  async #view(): Promise<Views> {
    // Only the counts are essential: a broker may have its statistics turned off.
    const optional = <T>(rows: Promise<T[]>): Promise<T[]> => rows.catch(() => []);
    const [counts, statistics, consumers, channels] = await Promise.all([
      this.#management.counts(),
      optional(this.#management.statistics()),
      optional(this.#management.consumers()),
      optional(this.#management.channels()),
    ]);
    const statisticsByName = new Map(statistics.map((row) => [row.name, row]));
    const heldByChannel = new Map(channels.map((row) => [row.name, row.messages_unacknowledged]));
    const views = new Map(
      counts.map((row) => [
        row.name,
        { counts: row, statistics: statisticsByName.get(row.name), consumers: [] as Consumer[] },
      ]),
    );
    for (const row of consumers) {
      const unacknowledged = heldByChannel.get(row.channel_details?.name ?? "");
      views.get(row.queue.name)?.consumers.push({ ...row, unacknowledged });
    }
    const isAutoAcked = ({ counts, consumers }: QueueView): boolean =>
      consumers.length > 0 ? consumers.some((row) => row.ack_required === false) : this.#autoAcked.has(counts.name);
    this.#autoAcked = new Set([...views.values()].filter(isAutoAcked).map((view) => view.counts.name));
    return views;
  }

  #readings(pools: readonly PoolSpec[], views: Views): Map<string, QueueReading> {
    return new Map(
      pools.map((pool): [string, QueueReading] => {
        const view = views.get(pool.queue);
        if (view) return [pool.name, readingOf(view, !this.redelivers(pool))];
        const cause = `${this.#management.label} has no queue "${pool.queue}" in virtual host "${this.#vhost}"`;
        return [pool.name, { kind: "missing", cause }];
      }),
    );
  }

  #advice(pool: PoolSpec, view: QueueView, seesWorkers: boolean): string[] {
    if (isCeleryAckingEarly(pool)) return [CELERY_ADVICE];
    if (this.#autoAcked.has(pool.queue)) {
      return [
        "a consumer takes tasks without acknowledgement, so running tasks cannot be seen and a killed worker " +
          "loses them. Acknowledge each task when it is done, with a prefetch of 1",
      ];
    }
    const advice = [];
    const timeoutMs = ackTimeoutMs(view);
    if ((timeoutMs ?? DEFAULT_ACK_TIMEOUT_MS) < this.#maxDurationMs) {
      const limit = formatDuration(timeoutMs ?? DEFAULT_ACK_TIMEOUT_MS);
      advice.push(
        `RabbitMQ's acknowledgement timeout (${limit}${timeoutMs === undefined ? " by default" : ""}) is below ` +
          `tasks.max-duration (${formatDuration(this.#maxDurationMs)}), so a longer task is taken back and runs twice. ` +
          `Set the policy consumer-timeout to ${this.#maxDurationMs}, or lower tasks.max-duration`,
      );
    }
    if (!seesWorkers) {
      advice.push('the RabbitMQ user needs the tag "monitoring" to see which workers of other users are idle');
    }
    return advice;
  }
}
