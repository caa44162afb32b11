import type { ChannelModel, ConfirmChannel, Options } from "amqplib";
import { messageOf } from "../../model/problems.js";
import { backoffMs, pause } from "../backoff.js";
import { warn } from "../log.js";

/** After its pill, a worker waits this long for a broker that takes no messages. */
const BLOCKED_GRACE_MS = 10_000;

export interface PublisherOptions {
  readonly label: string;
  /** The connection ends when the signal aborts. */
  readonly connect: (signal: AbortSignal) => Promise<ChannelModel>;
  /** Aborts with the pill. */
  readonly draining: AbortSignal;
  /** Aborts when the broker has taken back this worker's tasks, so nothing is worth sending. */
  readonly lost: AbortSignal;
}

/** The message may not have been sent, though the broker has nothing against it. */
export class NotSent extends Error {}

interface Link {
  readonly connection: ChannelModel;
  isOpen: boolean;
  isBlocked: boolean;
}

/**
 * Sends results and moves tasks over a connection of its own. Short of memory or disk, RabbitMQ stops reading from
 * every connection that publishes, and would then hear no acknowledgement or cancel either.
 */
export class Publisher {
  readonly #options: PublisherOptions;
  readonly #closing = new AbortController();
  #onBlocked = (): void => {};
  #opening: Promise<Link> | undefined;
  #link: Link | undefined;

  constructor(options: PublisherOptions) {
    this.#options = options;
  }

  /** Resolves once the broker has it. Rejects with the broker's refusal, or with `NotSent`. */
  send(queue: string, content: Buffer, properties: Options.Publish): Promise<void> {
    return this.#untilDone((channel) => channel.sendToQueue(queue, content, properties));
  }

  async ensureQueue(queue: string): Promise<void> {
    await this.#untilDone((channel) => channel.checkQueue(queue)).catch((error) => {
      if (error instanceof NotSent) throw error;
      return this.#untilDone((channel) => channel.assertQueue(queue, { durable: true }));
    });
  }

  /** The broker tells only a connection that has published, so this sends an empty message to no queue. */
  async takesMessages(): Promise<boolean> {
    const link = await this.#open();
    if (link.isBlocked) return false;
    const blocked = new Promise<void>((resolve) => (this.#onBlocked = resolve));
    const probe = onOwnChannel(link.connection, (channel) => channel.sendToQueue("", Buffer.alloc(0)));
    await Promise.race([blocked, probe]);
    return !link.isBlocked;
  }

  /** A blocked connection would never hear a polite goodbye. */
  async close(): Promise<void> {
    if (this.#link?.isOpen && !this.#link.isBlocked) {
      await Promise.race([this.#link.connection.close().catch(() => {}), pause(1000, this.#closing.signal)]);
    }
    this.#closing.abort();
  }

  async #untilDone(use: (channel: ConfirmChannel) => unknown): Promise<void> {
    const over = new AbortController();
    try {
      await Promise.race([this.#repeat(use, over.signal), this.#giveUpIfStuck(over.signal)]);
    } finally {
      over.abort();
    }
  }

  async #repeat(use: (channel: ConfirmChannel) => unknown, over: AbortSignal): Promise<void> {
    for (let failures = 0; !over.aborted; await pause(backoffMs(failures++), over)) {
      let link: Link | undefined;
      try {
        link = await this.#open();
        return await onOwnChannel(link.connection, use);
      } catch (error) {
        if (link?.isOpen) throw error;
        if (failures === 0 && !over.aborted)
          warn(`cannot publish to ${this.#options.label}: ${messageOf(error)}; trying again`);
      }
    }
  }

  async #giveUpIfStuck(over: AbortSignal): Promise<void> {
    const { draining, lost, label } = this.#options;
    const stepMs = 250;
    for (let stuckMs = 0; stuckMs < BLOCKED_GRACE_MS && !lost.aborted; ) {
      await pause(stepMs, over);
      if (over.aborted) return;
      stuckMs = draining.aborted && (!this.#link?.isOpen || this.#link.isBlocked) ? stuckMs + stepMs : 0;
    }
    throw new NotSent(`${label} takes no messages`);
  }

  #open(): Promise<Link> {
    this.#opening ??= this.#connect().catch((error) => {
      this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  }

  async #connect(): Promise<Link> {
    const { connect, label } = this.#options;
    const link = { connection: await connect(this.#closing.signal), isOpen: true, isBlocked: false };
    this.#link = link;
    link.connection
      .on("error", () => {})
      .on("close", () => {
        link.isOpen = false;
        this.#opening = undefined;
      })
      .on("blocked", (reason) => {
        link.isBlocked = true;
        warn(`${label} takes no messages (${reason}); tasks that have a result to send, or have failed, wait for it`);
        this.#onBlocked();
      })
      .on("unblocked", () => {
        link.isBlocked = false;
        warn(`${label} takes messages again`);
      });
    return link;
  }
}

/** A refusal closes its channel, and with it whatever else is being sent there. */
async function onOwnChannel(connection: ChannelModel, use: (channel: ConfirmChannel) => unknown): Promise<void> {
  const channel = await connection.createConfirmChannel();
  const refused = new Promise<never>((_, reject) => channel.on("error", reject));
  try {
    await Promise.race([refused, Promise.resolve(use(channel)).then(() => channel.waitForConfirms())]);
  } finally {
    // Not awaited: the message may have been the one that blocked the connection.
    channel.close().catch(() => {});
  }
}
