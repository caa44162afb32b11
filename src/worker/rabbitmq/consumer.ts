import { setMaxListeners } from "node:events";
import { type ChannelModel, connect } from "amqplib";
import { InputError, messageOf } from "../../model/problems.js";
import type { AttemptHandler } from "../attempt.js";
import { backoffMs, pause } from "../backoff.js";
import type { Intake } from "../intake.js";
import { warn } from "../log.js";
import { Dispatcher } from "./dispatcher.js";
import { Inbox } from "./inbox.js";
import { Publisher } from "./publisher.js";

const CONNECT_TIMEOUT_MS = 10_000;
/** A refused login, virtual host or permission, or a queue that does not exist. */
const REFUSAL = /\b(403|404|530)\b|ConnectionOpenOk/;

export interface RabbitMqOptions {
  readonly url: string;
  /** In order of priority. */
  readonly queues: readonly string[];
  readonly workerId: string | undefined;
  readonly concurrency: number;
  readonly maxAttempts: number;
}

/** Runs the tasks of RabbitMQ queues, and outlasts restarts of the broker. */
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

  #connect(purpose: string, signal?: AbortSignal): Promise<ChannelModel> {
    const { url, workerId = "poolwright worker" } = this.#options;
    const clientProperties = { connection_name: workerId + purpose };
    const options = { timeout: CONNECT_TIMEOUT_MS, noDelay: true, clientProperties, signal };
    return connect(url, options);
  }

  async #connectAndConsume(): Promise<void> {
    const connection = await this.#connect("");
    const [loss, closing] = [new AbortController(), new AbortController()];
    setMaxListeners(0, loss.signal);
    const close = (): void => closing.abort();
    const lose = (error?: Error): void => {
      loss.abort(error ?? new Error("the connection closed"));
      close();
    };
    connection.on("error", lose).on("close", lose);
    const [intake, lost] = [this.#intake, loss.signal];
    intake.closed.addEventListener("abort", close);
    const publisher = new Publisher({
      label: this.#label,
      connect: (signal) => this.#connect(" (publishing)", signal),
      draining: intake.closed,
      lost,
    });
    try {
      const { concurrency, maxAttempts } = this.#options;
      const inbox = await Inbox.open(connection, { ...this.#options, closed: closing.signal, onLoss: lose });
      if (!(await intake.isStillOpen())) return;
      await inbox.startStream(concurrency);
      if (this.#failures > 0) warn(`${this.#label} is back`);
      this.#hasConsumed = true;
      this.#failures = 0;
      const subscription = { handler: this.#handler, intake, inbox, publisher, concurrency, maxAttempts, lost, lose };
      await new Dispatcher(subscription, closing.signal).run();
      lost.throwIfAborted();
      await inbox.close();
    } finally {
      intake.closed.removeEventListener("abort", close);
      await Promise.all([connection.close().catch(() => {}), publisher.close()]);
    }
  }
}
