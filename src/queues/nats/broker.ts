import { z } from "zod";
import { count, unknownReading } from "../replies.js";
import type { Broker, Queue, QueueReport } from "../source.js";
import { ageMs } from "../timestamps.js";
import { JetStreamApi, Refusal } from "./api.js";
import { NAME, type NatsSource } from "./settings.js";

const NO_STREAM = 10059;
const NO_CONSUMER = 10014;
/** With more subjects than this, a consumer's oldest task is not looked for. */
const MAX_FILTERS_ASKED = 8;
/** The server logs each request that it forbids. */
const ASK_AGAIN_AFTER_MS = 10 * 60_000;

const consumerInfo = z.object({
  config: z.object({
    ack_policy: z.string(),
    max_deliver: z.number().optional(),
    max_ack_pending: z.number().optional(),
    max_batch: z.number().optional(),
    filter_subject: z.string().optional(),
    filter_subjects: z.array(z.string()).optional(),
  }),
  delivered: z.object({ consumer_seq: count, stream_seq: count }),
  num_pending: count,
  num_ack_pending: count,
  paused: z.boolean().optional(),
});
type Consumer = z.infer<typeof consumerInfo>;

const streamInfo = z.object({ state: z.object({ messages: count }) });
const storedMessage = z.object({ message: z.object({ time: z.string() }) });

/** JetStream's consumers. A queue takes one request, and one more for the age of its backlog. */
export class NatsBroker implements Broker<NatsSource> {
  readonly #api: JetStreamApi;
  /** By stream, when the user was last forbidden to read a message. */
  readonly #forbiddenAtMs = new Map<string, number>();

  constructor(source: NatsSource, timeoutMs: number) {
    this.#api = new JetStreamApi(source, timeoutMs);
  }

  read(queues: readonly Queue<NatsSource>[]): Promise<QueueReport[]> {
    return Promise.all(queues.map((queue) => this.#read(queue)));
  }

  close(): Promise<void> {
    return this.#api.close();
  }

  async #read({ name, source, isDeadLetter }: Queue<NatsSource>): Promise<QueueReport> {
    const unknown = (cause: unknown): QueueReport => ({ reading: unknownReading(cause) });
    if (!NAME.test(name)) return unknown(`"${name}" is no name in NATS, which allows no space, dot, * or >; set queue`);
    const stream = isDeadLetter ? name : (source.stream ?? "");
    try {
      return await (isDeadLetter ? this.#readStream(stream) : this.#readConsumer(stream, name));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const { label } = this.#api;
      if (error.code === NO_STREAM)
        return { reading: { kind: "missing", cause: `${label} has no stream "${stream}"` } };
      if (error.code !== NO_CONSUMER) return unknown(error);
      return unknown(
        `${label} has no consumer "${name}" of "${stream}"; create it, or set fallback: 1 if the workers do`,
      );
    }
  }

  async #readStream(stream: string): Promise<QueueReport> {
    const { state } = await this.#api.ask(streamInfo, `STREAM.INFO.${stream}`);
    return { reading: { kind: "known", ready: state.messages, inFlight: 0 } };
  }

  async #readConsumer(stream: string, name: string): Promise<QueueReport> {
    const consumer = await this.#api.ask(consumerInfo, `CONSUMER.INFO.${stream}.${name}`);
    const { config, delivered, num_pending: pending, num_ack_pending: unacknowledged, paused = false } = consumer;
    const { ack_policy: policy, max_ack_pending: cap = 0 } = config;
    const ready = paused ? 0 : pending;
    const oldestReadyMs = ready > 0 ? await this.#ageOfNext(stream, consumer) : undefined;
    return {
      reading: {
        kind: "known",
        ready,
        inFlight: policy === "none" ? null : unacknowledged,
        // Both count a redelivery as a task of its own, and so hold for a consumer of part of a stream too.
        published: delivered.consumer_seq + pending,
        completed: policy === "none" ? undefined : Math.max(0, delivered.consumer_seq - unacknowledged),
        oldestReadyMs,
        cap: cap > 0 ? { tasks: cap, cause: `its NATS consumer has a max_ack_pending of ${cap}` } : undefined,
      },
      hidesAbandoned: !paused,
      // Under the policy `all`, one worker's acknowledgement covers the tasks of the others.
      redelivers: policy === "explicit" && config.max_deliver !== 1,
      advice: [
        paused && "the NATS consumer is paused, so its tasks do not count as ready",
        policy !== "explicit" && `with the ack_policy ${policy} a killed worker loses its tasks; use explicit`,
        !config.max_batch &&
          "the NATS consumer has no max_batch, so one worker may prefetch the backlog. Set it, and the workers' " +
            "max_messages, to the pool's concurrency",
        this.#forbiddenAtMs.has(stream) &&
          `let the NATS user publish to $JS.API.STREAM.MSG.GET.${stream}, to see how long the oldest task has waited`,
      ].filter((advice) => advice !== false),
    };
  }

  async #ageOfNext(stream: string, { config, delivered }: Consumer): Promise<number | undefined> {
    const filters = config.filter_subjects ?? [config.filter_subject || ">"];
    const isForbidden = performance.now() - (this.#forbiddenAtMs.get(stream) ?? -Infinity) < ASK_AGAIN_AFTER_MS;
    if (isForbidden || filters.length > MAX_FILTERS_ASKED) return undefined;
    const times = filters.map(async (filter) => {
      try {
        const next = { seq: delivered.stream_seq + 1, next_by_subj: filter };
        return Date.parse((await this.#api.ask(storedMessage, `STREAM.MSG.GET.${stream}`, next)).message.time);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        if (error.code === "forbidden") this.#forbiddenAtMs.set(stream, performance.now());
        return undefined;
      }
    });
    return ageMs(await Promise.all(times), Date.now());
  }
}
