import { createHash } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Channel, ChannelModel, Message } from "amqplib";
import { messageOf } from "../model/problems.js";
import { type Attempt, type AttemptHandler, type Outcome, runAttempt, WorkerFault } from "./attempt.js";
import { pause } from "./backoff.js";
import type { Intake } from "./intake.js";
import { warn } from "./log.js";

const RETRY_PAUSE_MS = 500;

export interface Subscription {
  readonly connection: ChannelModel;
  readonly channel: Channel;
  readonly queue: string;
  readonly maxAttempts: number;
  /** Aborts when the broker has taken back every task of the channel. */
  readonly lost: AbortSignal;
}

/** Runs a task, then acknowledges it or hands it back. It is never dropped. */
export async function settleDelivery(
  message: Message,
  subscription: Subscription,
  handler: AttemptHandler,
  intake: Intake,
): Promise<void> {
  const outcome = await tryRepeatedly(message, subscription, handler, intake);
  const { channel, lost } = subscription;
  if (lost.aborted) return;
  if (outcome.kind === "fault") intake.fail(outcome.fault);
  const isParked = outcome.kind === "failed" && (await park(message, outcome.error, subscription, intake));
  // Lets the consumer's cancel go out first, or the broker would deliver to it again.
  if (intake.closed.aborted) await nextTurn();
  if (outcome.kind !== "done" && !isParked) return channel.nack(message, false, true);
  const { replyTo, correlationId } = message.properties;
  if (outcome.kind === "done" && replyTo) await reply(subscription.connection, replyTo, outcome.result, correlationId);
  channel.ack(message);
}

/** Here and not through the queue, because a classic queue does not count deliveries. */
async function tryRepeatedly(
  message: Message,
  { maxAttempts, lost }: Subscription,
  handler: AttemptHandler,
  intake: Intake,
): Promise<Outcome> {
  for (let failures = 0; (await intake.isStillOpen()) && !lost.aborted; failures++) {
    // A signal of its own, so that listeners which a handler leaves behind go with the attempt.
    const attempt = new AbortController();
    const abort = (): void => attempt.abort(lost.reason);
    lost.addEventListener("abort", abort);
    const outcome = await runAttempt(handler, attemptAt(message, failures, attempt.signal));
    lost.removeEventListener("abort", abort);
    if (outcome.kind !== "failed" || failures + 1 >= maxAttempts) return outcome;
    await pause(RETRY_PAUSE_MS, intake.closed);
  }
  return { kind: "aborted" };
}

function attemptAt({ content, fields, properties }: Message, failures: number, signal: AbortSignal): Attempt {
  const id = String(properties.messageId || createHash("sha256").update(content).digest("hex").slice(0, 32));
  const deliveries = Number(properties.headers?.["x-delivery-count"]) || (fields.redelivered ? 1 : 0);
  const once = (): Promise<never> =>
    Promise.reject(new WorkerFault("once needs the embedded task service; on RabbitMQ, use the task's key"));
  return { payload: content, id, key: id, attempt: deliveries + failures + 1, signal, once };
}

/** Moves a task that has used up its attempts to `<queue>.failed`. A worker that cannot do so must not go on. */
async function park(message: Message, error: string, { connection, queue }: Subscription, intake: Intake) {
  const failedQueue = `${queue}.failed`;
  // An expiry would lose it there, and the broker refuses a user id that is not the publisher's.
  const { expiration: _expiration, userId: _userId, headers, ...properties } = message.properties;
  try {
    await onOwnChannel(connection, (channel) => channel.checkQueue(failedQueue)).catch(() =>
      onOwnChannel(connection, (channel) => channel.assertQueue(failedQueue, { durable: true })),
    );
    const options = { ...properties, persistent: true, headers: { ...headers, "x-poolwright-error": error } };
    await onOwnChannel(connection, (channel) => channel.sendToQueue(failedQueue, message.content, options));
    warn(`a task has used up its attempts, and is now in the queue "${failedQueue}"`);
    return true;
  } catch (cause) {
    intake.fail(new Error(`cannot move a failed task to the queue "${failedQueue}": ${messageOf(cause)}`));
    return false;
  }
}

async function reply(connection: ChannelModel, queue: string, result: Buffer, correlationId?: string): Promise<void> {
  await onOwnChannel(connection, (channel) => channel.sendToQueue(queue, result, { correlationId })).catch((error) =>
    warn(`cannot send a result to the queue "${queue}": ${messageOf(error)}`),
  );
}

/** A refusal closes its channel, which on the consumer's would take back the other running tasks. */
async function onOwnChannel(connection: ChannelModel, use: (channel: Channel) => unknown): Promise<void> {
  const channel = await connection.createConfirmChannel();
  const refused = new Promise<never>((_, reject) => channel.on("error", reject));
  try {
    await Promise.race([refused, Promise.resolve(use(channel)).then(() => channel.waitForConfirms())]);
  } finally {
    await channel.close().catch(() => {});
  }
}
