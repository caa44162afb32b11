import { randomUUID } from "node:crypto";
import type { Channel, ChannelModel, Message } from "amqplib";
import pLimit from "p-limit";

/** A queue that had a message gets this long to deliver it. Another worker may have been quicker. */
const DELIVERY_WAIT_MS = 250;

export interface Delivery {
  readonly message: Message;
  readonly queue: string;
}

export interface InboxOptions {
  /** In order of priority. */
  readonly queues: readonly string[];
  /** The consumers' tag, by which the scaler sees whether this worker is busy. */
  readonly workerId: string | undefined;
  /** Aborts when no more tasks are wanted. */
  readonly closed: AbortSignal;
  readonly onLoss: (error: Error) => void;
}

/** One queue's channel, with at most one consumer. */
class QueueChannel {
  readonly #oneAtATime = pLimit(1);
  #consumer: { readonly tag: string; last?: Message } | undefined;

  constructor(
    readonly queue: string,
    readonly channel: Channel,
  ) {}

  listen(tag: string, prefetch: number, onMessage: (message: Message | null) => void): Promise<void> {
    return this.#oneAtATime(async () => {
      await this.#cancel();
      await this.channel.prefetch(prefetch);
      const consumer: { tag: string; last?: Message } = { tag };
      this.#consumer = consumer;
      const receive = (message: Message | null): void => {
        if (message) consumer.last = message;
        onMessage(message);
      };
      await this.channel.consume(this.queue, receive, { consumerTag: tag });
    });
  }

  /** `when` is given the consumer's latest message. */
  stop(when: (last: Message | undefined) => boolean = () => true): Promise<void> {
    return this.#oneAtATime(() => (when(this.#consumer?.last) ? this.#cancel() : undefined));
  }

  /** Acknowledgements get no answer, but this request, which changes nothing for the consumer, is answered after them. */
  async flush(): Promise<void> {
    await this.#oneAtATime(() => this.channel.prefetch(1));
  }

  async #cancel(): Promise<void> {
    const tag = this.#consumer?.tag;
    this.#consumer = undefined;
    if (tag !== undefined) await this.channel.cancel(tag);
  }
}

/**
 * The messages that have arrived and not yet been started. They come in one of two ways:
 * - as a stream, where each acknowledgement brings the next message of the only queue;
 * - one at a time, each through a new consumer with a prefetch of 1. So the worker chooses the queue, and holds no task
 *   that another could be running. That consumer stays until the task ends, for the scaler to see.
 */
export class Inbox {
  readonly #channels: readonly QueueChannel[];
  readonly #options: InboxOptions;
  readonly #tag: string;
  #arrived: Delivery[] = [];
  #isStreaming = false;
  #wake = (): void => {};

  static async open(connection: ChannelModel, options: InboxOptions): Promise<Inbox> {
    const channels: QueueChannel[] = [];
    for (const queue of options.queues) {
      const channel = (await connection.createChannel()).on("error", options.onLoss);
      // A misspelt name in a list should show now, not when the queues before it run dry.
      if (options.queues.length > 1) await channel.checkQueue(queue);
      channels.push(new QueueChannel(queue, channel));
    }
    return new Inbox(channels, options);
  }

  private constructor(channels: readonly QueueChannel[], options: InboxOptions) {
    this.#channels = channels;
    this.#options = options;
    this.#tag = options.workerId ?? randomUUID();
    options.closed.addEventListener("abort", () => this.#wake());
  }

  get isStreaming(): boolean {
    return this.#isStreaming;
  }

  /** Call it only while the worker holds nothing, or it would get more than `prefetch`. With several queues it does nothing. */
  async startStream(prefetch: number): Promise<void> {
    const [only, other] = this.#channels;
    if (!only || other || this.#isStreaming || this.#arrived.length > 0) return;
    this.#isStreaming = true;
    await this.#listen(only, prefetch);
  }

  /** Nothing more arrives until it is asked for. */
  async stop(): Promise<void> {
    this.#isStreaming = false;
    await Promise.all(this.#channels.map((channel) => channel.stop()));
  }

  /** Resolves once there is a message, or no more are wanted. */
  async awaitMessage(): Promise<void> {
    if (this.#isStreaming || this.#arrived.length > 0) return this.#arrival();
    for (const channel of this.#channels) {
      const isLast = channel === this.#channels.at(-1);
      const hasReady = !isLast && (await channel.channel.checkQueue(channel.queue)).messageCount > 0;
      if (this.#arrived.length > 0 || this.#options.closed.aborted) break;
      await this.#listen(channel, 1);
      if (hasReady) await this.#arrival(DELIVERY_WAIT_MS);
    }
    await this.#arrival();
    await Promise.all(this.#channels.map((channel) => channel.stop((last) => last === undefined)));
  }

  /** Removes up to `limit` matching messages, those of the highest queue first. */
  take(matches: (message: Message) => boolean, limit = Number.POSITIVE_INFINITY): Delivery[] {
    const rank = ({ queue }: Delivery): number => this.#options.queues.indexOf(queue);
    const found = this.#arrived.filter(({ message }) => matches(message));
    const taken = found.sort((a, b) => rank(a) - rank(b)).slice(0, limit);
    this.#arrived = this.#arrived.filter((delivery) => !taken.includes(delivery));
    return taken;
  }

  /** Undoes `take`. */
  putBack(delivery: Delivery): void {
    this.#arrived.push(delivery);
  }

  /** A consumer that must get no further message is cancelled first, since settling one brings the next. */
  async settle({ message, queue }: Delivery, how: "acknowledge" | "hand-back"): Promise<void> {
    const channel = this.#channels[this.#options.queues.indexOf(queue)] as QueueChannel;
    if (this.#options.closed.aborted) await channel.stop();
    else if (!this.#isStreaming) await channel.stop((last) => last === message);
    if (how === "acknowledge") channel.channel.ack(message);
    else channel.channel.nack(message, false, true);
  }

  /** Resolves once the broker has every acknowledgement so far. */
  async flush(): Promise<void> {
    await Promise.all(this.#channels.map((channel) => channel.flush()));
  }

  /** Hands back what was not started. Closing only the connection would drop the last acknowledgement. */
  async close(): Promise<void> {
    await Promise.all(this.#channels.map(({ channel }) => channel.close()));
  }

  #listen(channel: QueueChannel, prefetch: number): Promise<void> {
    const { queue } = channel;
    return channel.listen(this.#tag, prefetch, (message) => {
      if (!message) return this.#options.onLoss(new Error(`queue "${queue}" was deleted or has moved`));
      this.#arrived.push({ message, queue });
      this.#wake();
    });
  }

  async #arrival(timeoutMs?: number): Promise<void> {
    if (this.#arrived.length > 0 || this.#options.closed.aborted) return;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      if (timeoutMs !== undefined) timer = setTimeout(resolve, timeoutMs);
    });
    clearTimeout(timer);
  }
}
