import { once, setMaxListeners } from "node:events";
import { type ChannelModel, connect } from "amqplib";
import { InputError, messageOf } from "../model/problems.js";
import type { AttemptHandler } from "./attempt.js";
import { backoffMs, pause } from "./backoff.js";
import type { Intake } from "./intake.js";
import { warn } from "./log.js";
import { type Subscription, settleDelivery } from "./rabbitmq-delivery.js";

const CONNECT_TIMEOUT_MS = 10_000;
/** A refused login, virtual host or permission, or a queue that does not exist. */
const REFUSAL = /\b(403|404|530)\b|ConnectionOpenOk/;

export interface RabbitMqOptions {
  readonly url: string;
  readonly queue: string;
  /** The consumer's tag, by which the scaler sees whether this worker is busy. */
  readonly workerId: string | undefined;
  readonly concurrency: number;
  readonly maxAttempts: number;
}

/** Runs the tasks of a RabbitMQ queue, and outlasts restarts of the broker. */
export class RabbitMqConsumer {
  readonly #handler: AttemptHandler;
  readonly #intake: Intake;
  readonly #options: RabbitMqOptions;
  readonly #label: string;
  #hasConsumed = false;
  #failures = 0;

  constructor(handler: AttemptHandler, intake: Intake, options: RabbitMqOptions) {
    const url = URL.parse(options.url);
    if (!url || !/^amqps?:$/.test(url.protocol)) {
      throw new InputError(
        "a RabbitMQ worker needs AMQP_URL in its pool's env, such as amqp://user:password@host:5672",
      );
    }
    this.#handler = handler;
    this.#intake = intake;
    this.#options = options;
    this.#label = `RabbitMQ at ${url.host}`;
  }

  /** Resolves when the intake has closed and the broker has every acknowledgement. */
  async run(): Promise<void> {
    while (!this.#intake.closed.aborted) {
      try {
        await this.#connectAndConsume();
      } catch (error) {
        const cause = messageOf(error).replace(/^Expected ConnectionOpenOk.*/, "it refused the virtual host");
        // Later on, the same answers can come from a broker that is still starting.
        if (!this.#hasConsumed && REFUSAL.test(messageOf(error))) throw new Error(`${this.#label}: ${cause}`);
        if (this.#failures === 0) warn(`${this.#label}: ${cause}; connecting again`);
        await pause(backoffMs(this.#failures++), this.#intake.closed);
      }
    }
  }

  async #connectAndConsume(): Promise<void> {
    const { url, workerId } = this.#options;
    const clientProperties = { connection_name: workerId ?? "poolwright worker" };
    const connection = await connect(url, { timeout: CONNECT_TIMEOUT_MS, noDelay: true, clientProperties });
    const loss = new AbortController();
    setMaxListeners(0, loss.signal);
    const lose = (error?: Error): void => loss.abort(error ?? new Error("the connection closed"));
    connection.on("error", lose).on("close", lose);
    try {
      await this.#consume(connection, loss.signal, lose);
    } finally {
      await connection.close().catch(() => {});
    }
  }

  async #consume(connection: ChannelModel, lost: AbortSignal, lose: (error: Error) => void): Promise<void> {
    const { queue, workerId, concurrency, maxAttempts } = this.#options;
    const channel = await connection.createChannel();
    channel.on("error", lose);
    await channel.prefetch(concurrency);
    if (!(await this.#intake.isStillOpen())) return;

    const subscription: Subscription = { connection, channel, queue, maxAttempts, lost };
    const running = new Set<Promise<unknown>>();
    const { consumerTag } = await channel.consume(
      queue,
      (message) => {
        if (!message) return lose(new Error(`queue "${queue}" was deleted or has moved`));
        const settling = settleDelivery(message, subscription, this.#handler, this.#intake).catch(lose);
        running.add(settling);
        settling.then(() => running.delete(settling));
      },
      { consumerTag: workerId },
    );
    if (this.#failures > 0) warn(`${this.#label} is back`);
    this.#hasConsumed = true;
    this.#failures = 0;

    // Any other order costs a task: an acknowledgement before the cancel brings one more delivery,
    // and closing the connection before the channel drops the last acknowledgement.
    if (!this.#intake.closed.aborted) await once(this.#intake.closed, "abort", { signal: lost }).catch(() => {});
    if (!lost.aborted) await channel.cancel(consumerTag).catch(lose);
    await Promise.all(running);
    lost.throwIfAborted();
    await channel.close();
  }
}
