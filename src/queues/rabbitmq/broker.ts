import { InputError } from "../../model/problems.js";
import type { FailedTasks, Failures } from "../../ports/queues.js";
import { parkingQueueOf } from "../../protocol/rabbitmq.js";
import { CELERY_ADVICE, isCeleryAckingEarly } from "../celery.js";
import type { Broker, BrokerOptions, Queue, QueueReport } from "../source.js";
import {
  AUTO_ACK_ADVICE,
  alarmWarning,
  MONITORING_ADVICE,
  PREFETCH_WARNING,
  poisonAdvice,
  timeoutAdvice,
} from "./advice.js";
import { failedTaskOf, moveBack } from "./failed.js";
import { type Consumer, deliveryLimitOf, holdersOf, type QueueView, readingOf } from "./figures.js";
import { type Alarm, Management } from "./management.js";
import { amqpUrlOf, managementUrlOf, type RabbitMqSource, vhostOf } from "./settings.js";

type RabbitQueue = Queue<RabbitMqSource>;
type Views = ReadonlyMap<string, QueueView>;

/** The queues of one virtual host, read in five requests however many there are. */
export class RabbitMqBroker implements Broker<RabbitMqSource> {
  readonly #management: Management;
  readonly #vhost: string;
  readonly #maxDurationMs: number;
  /** Without the tag "monitoring", the consumers of other users are silently left out. */
  #seesAllConsumers: boolean | undefined;
  /** Queues whose consumers, when last seen, took tasks without acknowledging them. */
  #autoAcked = new Set<string>();
  /** Queues that were asked for, and that a broker in service did not list. */
  #missing: ReadonlySet<string> = new Set();

  constructor(source: RabbitMqSource, { maxDurationMs, timeoutMs }: BrokerOptions) {
    this.#vhost = vhostOf(source);
    this.#management = new Management(managementUrlOf(source), this.#vhost, timeoutMs);
    this.#maxDurationMs = maxDurationMs;
  }

  async read(queues: readonly RabbitQueue[]): Promise<QueueReport[]> {
    const [views, alarms] = await Promise.all([this.#viewOf(queues), this.#management.alarms().catch(() => [])]);
    this.#seesAllConsumers ??= await this.#management.seesOtherUsers().catch(() => undefined);
    this.#autoAcked = new Set([...views].filter(([, view]) => this.#isAutoAcked(view)).map(([name]) => name));
    // A pool that names its parking queue as its dead-letter queue has it counted as that.
    const deadLetters = new Set(queues.filter(({ isDeadLetter }) => isDeadLetter).map(({ name }) => name));
    return queues.map((queue) => {
      const parking = parkingQueueOf(queue.name);
      const parked = deadLetters.has(parking) ? undefined : views.get(parking);
      return this.#report(queue, views.get(queue.name), parked, alarms);
    });
  }

  async check(queues: readonly RabbitQueue[]): Promise<string[][]> {
    const [views, version] = await Promise.all([this.#view(), this.#management.version().catch(() => undefined)]);
    return queues.map(({ name, source }) => {
      const view = views.get(name);
      const holdsTasks = view && !isCeleryAckingEarly(source) && !this.#isAutoAcked(view);
      return holdsTasks ? timeoutAdvice(view, version, this.#maxDurationMs) : [];
    });
  }

  async failed(queue: RabbitQueue, limit: number): Promise<FailedTasks | undefined> {
    const view = await this.#failedOf(queue);
    if (!view) return undefined;
    const { name, type, messages_ready: count = 0 } = view.counts;
    // A look is a delivery, and enough of them would make the queue drop its messages.
    if (type !== "classic" && deliveryLimitOf(view) !== Number.POSITIVE_INFINITY) {
      return {
        count,
        tasks: [],
        note: `The tasks in "${name}" are not listed, as a look counts towards its delivery limit`,
      };
    }
    const messages = await this.#management.peek(name, limit);
    if (messages) return { count, tasks: messages.map(failedTaskOf) };
    return { count, tasks: [], note: `To list the tasks, the RabbitMQ user needs permission to read "${name}"` };
  }

  async retry(queue: RabbitQueue, served: readonly RabbitQueue[]): Promise<number | undefined> {
    const view = await this.#failedOf(queue);
    if (!view) return undefined;
    const url = amqpUrlOf(queue);
    if (url === undefined) {
      throw new InputError(
        "a retry needs the broker's AMQP address: set source.amqpUrl, or AMQP_URL in the pool's env",
      );
    }
    const targets = queue.isDeadLetter ? served.map(({ name }) => name) : [queue.name];
    return moveBack(url, view.counts.name, targets);
  }

  async close(): Promise<void> {
    this.#management.close();
  }

  /** The queue that holds another's failed tasks. */
  async #failedOf({ name, isDeadLetter }: RabbitQueue): Promise<QueueView | undefined> {
    return (await this.#view()).get(isDeadLetter ? name : parkingQueueOf(name));
  }

  /**
   * A list that is asked for while the broker starts has no queues, even if it arrives afterwards. So a queue is missing
   * only if it is absent from one that was asked for once the broker was in service.
   */
  async #viewOf(queues: readonly RabbitQueue[]): Promise<Views> {
    const absentFrom = (views: Views): string[] => queues.map(({ name }) => name).filter((name) => !views.has(name));
    const first = await this.#view();
    const isNews = absentFrom(first).some((name) => !this.#missing.has(name));
    if (isNews && !(await this.#management.isServing())) return first;
    const views = isNews ? await this.#view() : first;
    this.#missing = new Set(absentFrom(views));
    return views;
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
    return views;
  }

  #isAutoAcked({ counts, statistics, consumers }: QueueView): boolean {
    if (!this.#seesAllConsumers && statistics?.message_stats?.deliver_no_ack) return true;
    return consumers.length > 0
      ? consumers.some((row) => row.ack_required === false)
      : this.#autoAcked.has(counts.name);
  }

  #report(
    { name, source }: RabbitQueue,
    view: QueueView | undefined,
    parked: QueueView | undefined,
    alarms: readonly Alarm[],
  ): QueueReport {
    if (!view) {
      const cause = `${this.#management.label} has no queue "${name}" in virtual host "${this.#vhost}"`;
      if (this.#missing.has(name)) return { reading: { kind: "missing", cause } };
      return { reading: { kind: "unknown", cause: `${cause}, but it is starting or in maintenance` } };
    }
    const acksEarly = this.#autoAcked.has(name) || isCeleryAckingEarly(source);
    const reading = readingOf(view, acksEarly);
    if (reading.kind !== "known") return { reading };
    const showsAcks = Boolean(reading.inFlight || view.statistics?.message_stats?.ack);
    const isGreedy = view.consumers.some((row) => row.prefetch_count === 0 && row.ack_required);
    const ackAdvice = isCeleryAckingEarly(source) ? CELERY_ADVICE : AUTO_ACK_ADVICE;
    const warnings = [...alarms.map(alarmWarning), ...(isGreedy ? [PREFETCH_WARNING] : [])];
    const isUncounted = parked && parked.counts.messages_ready === undefined;
    return {
      reading: { ...reading, failures: failuresOf(view, parked), warnings },
      redelivers: !acksEarly && (this.#seesAllConsumers || showsAcks),
      holders: holdersOf(view),
      whyFailuresAreUnknown: isUncounted ? `RabbitMQ has no counts for queue "${parked.counts.name}" yet` : undefined,
      advice: acksEarly ? [ackAdvice] : this.#seesAllConsumers ? [] : [MONITORING_ADVICE],
    };
  }
}

/** The broker counts no rejections. A task that comes again is the only sign that a worker failed it, or died on it. */
function failuresOf(view: QueueView, parked: QueueView | undefined): Failures {
  const held = parked?.counts.messages_ready;
  const limit = deliveryLimitOf(view);
  return {
    held,
    total: view.statistics && (view.statistics.message_stats?.redeliver ?? 0) + (held ?? 0),
    maxAttempts: limit === undefined || limit === Number.POSITIVE_INFINITY ? undefined : limit + 1,
    advice: poisonAdvice(view),
  };
}
