import { createHash } from "node:crypto";
import type { Message } from "amqplib";
import { messageOf } from "../../model/problems.js";
import { parkingQueueOf } from "../../protocol/rabbitmq.js";
import { type Attempt, type AttemptHandler, type Outcome, runAttempt, WorkerFault } from "../attempt.js";
import { pause } from "../backoff.js";
import type { Intake } from "../intake.js";
import { warn } from "../log.js";
import { interruptionsOf, parkedProperties } from "./headers.js";
import type { Delivery, Inbox } from "./inbox.js";
import { NotSent, type Publisher } from "./publisher.js";

const RETRY_PAUSE_MS = 500;

/** All that belongs to one connection to the broker. */
export interface Subscription {
  readonly handler: AttemptHandler;
  readonly intake: Intake;
  readonly inbox: Inbox;
  readonly publisher: Publisher;
  readonly concurrency: number;
  readonly maxAttempts: number;
  /** Aborts when the broker has taken back every task. */
  readonly lost: AbortSignal;
  readonly lose: (error: Error) => void;
}

/** Runs a task, then acknowledges it or hands it back. It is never dropped. */
export async function runDelivery(delivery: Delivery, subscription: Subscription): Promise<void> {
  const { intake, inbox, lost } = subscription;
  const outcome = await tryRepeatedly(delivery.message, subscription);
  if (lost.aborted) return;
  if (outcome.kind === "failed") return park(delivery, outcome.error, subscription);
  if (outcome.kind === "done") return finish(delivery, outcome.result, subscription);
  if (outcome.kind === "fault") intake.fail(outcome.fault);
  await inbox.settle(delivery, "hand-back");
}

/** Here and not through the queue, where the task would lose its place. */
async function tryRepeatedly(message: Message, { handler, intake, maxAttempts, lost }: Subscription): Promise<Outcome> {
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

function attemptAt(message: Message, failures: number, signal: AbortSignal): Attempt {
  const { content, properties } = message;
  const id = String(properties.messageId || createHash("sha256").update(content).digest("hex").slice(0, 32));
  const once = (): Promise<never> =>
    Promise.reject(new WorkerFault("once needs the embedded task service; on RabbitMQ, use the task's key"));
  return { payload: content, id, key: id, attempt: interruptionsOf(message) + failures + 1, signal, once };
}

/** Moves a task to `<queue>.failed`. A worker that may not do so must not go on. */
export async function park(
  delivery: Delivery,
  error: string,
  { intake, inbox, publisher }: Subscription,
): Promise<void> {
  const { message, queue } = delivery;
  const failedQueue = parkingQueueOf(queue);
  try {
    await publisher.ensureQueue(failedQueue);
    await publisher.send(failedQueue, message.content, parkedProperties(message, error));
  } catch (cause) {
    const problem = `cannot move a failed task to the queue "${failedQueue}": ${messageOf(cause)}`;
    if (cause instanceof NotSent) warn(`${problem}; handing it back`);
    else intake.fail(new Error(problem));
    return inbox.settle(delivery, "hand-back");
  }
  warn(`a task has failed for good, and is now in the queue "${failedQueue}"`);
  await inbox.settle(delivery, "acknowledge");
}

/** Sends the result, if one is asked for. One that the broker refuses would be refused again, so its task has failed. */
async function finish(delivery: Delivery, result: Buffer, subscription: Subscription): Promise<void> {
  const { inbox, publisher } = subscription;
  const { replyTo, correlationId } = delivery.message.properties;
  try {
    if (replyTo) await publisher.send(replyTo, result, { correlationId });
  } catch (cause) {
    const problem = `cannot send a result to the queue "${replyTo}": ${messageOf(cause)}`;
    if (!(cause instanceof NotSent)) return park(delivery, problem, subscription);
    warn(`${problem}; handing its task back`);
    return inbox.settle(delivery, "hand-back");
  }
  await inbox.settle(delivery, "acknowledge");
}
