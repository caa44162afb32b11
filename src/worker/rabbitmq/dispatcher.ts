import type { Message } from "amqplib";
import { messageOf } from "../../model/problems.js";
import { warn } from "../log.js";
import { park, runDelivery, type Subscription } from "./delivery.js";
import { interruptionsOf, requeuedProperties } from "./headers.js";
import type { Delivery } from "./inbox.js";

/** One interruption is most often a kill or a restart of the broker, which should not make every task run alone. */
const SUSPECT_AFTER = 2;

/**
 * Chooses which message runs next, so that a task which crashes its worker harms no other. An interrupted task goes
 * to the back of its queue. Interrupted again it is a suspect, and runs while the worker holds nothing else. If it
 * goes on crashing it is moved to the failed tasks.
 */
export class Dispatcher {
  readonly #subscription: Subscription;
  readonly #closed: AbortSignal;
  readonly #running = new Set<Promise<void>>();
  /** Interrupted messages that could not be moved to the back, and run where they are. */
  readonly #unmovable = new WeakSet<Message>();
  /** Suspects come in runs, so after one the messages are taken singly until a fresh one comes. */
  #isAmongSuspects = false;
  #hasWarned = false;
  #wake = (): void => {};

  /** `closed` aborts when no more tasks may start. */
  constructor(subscription: Subscription, closed: AbortSignal) {
    this.#subscription = subscription;
    this.#closed = closed;
    closed.addEventListener("abort", () => this.#wake());
  }

  /** Resolves when it is closed and every task that it started is settled. */
  async run(): Promise<void> {
    const { inbox, concurrency, lose, lost } = this.#subscription;
    try {
      while (await this.#runningAtMost(concurrency - 1)) {
        if (this.#running.size === 0 && !this.#isAmongSuspects) await inbox.startStream(concurrency);
        await inbox.awaitMessage();
        if (!this.#closed.aborted) await this.#dispatch();
      }
      if (!lost.aborted) await inbox.stop();
    } catch (error) {
      lose(error as Error);
    }
    await Promise.all(this.#running);
  }

  async #dispatch(): Promise<void> {
    const { inbox } = this.#subscription;
    const interrupted = inbox.take((message) => message.fields.redelivered && !this.#unmovable.has(message));
    if (interrupted.length > 0) return this.#moveAway(interrupted);

    const aloneFrom = this.#isAmongSuspects ? 1 : SUSPECT_AFTER;
    const [ordinary] = inbox.take((message) => interruptionsOf(message) < aloneFrom, 1);
    if (ordinary) {
      this.#isAmongSuspects = false;
      return this.#start(ordinary);
    }

    this.#isAmongSuspects = true;
    if (inbox.isStreaming) return inbox.stop();
    const [suspect] = inbox.take(() => true, 1);
    await this.#moveAway(inbox.take(() => true));
    await this.#runningAtMost(0);
    await inbox.flush();
    if (suspect) this.#start(suspect);
    await this.#runningAtMost(0);
  }

  /** No task starts meanwhile: a crash between a copy and its original's acknowledgement would leave both. */
  async #moveAway(deliveries: readonly Delivery[]): Promise<void> {
    const { inbox } = this.#subscription;
    for (const delivery of deliveries) {
      if (await this.#move(delivery)) continue;
      this.#unmovable.add(delivery.message);
      inbox.putBack(delivery);
    }
    await inbox.flush();
  }

  /** To the back of its queue, or to the failed tasks. False where the broker will not have it. */
  async #move(delivery: Delivery): Promise<boolean> {
    const { inbox, publisher, concurrency, maxAttempts } = this.#subscription;
    const { message, queue } = delivery;
    const count = interruptionsOf(message);
    // With several slots, a suspect can be interrupted while it waits for the others to end.
    const hasFailed = count >= Math.max(maxAttempts, SUSPECT_AFTER + 1) + (concurrency > 1 ? 1 : 0);
    try {
      // A broker that is short of memory needs its tasks run, not held until it has room for a copy.
      if (!(await publisher.takesMessages())) return false;
      if (!hasFailed) await publisher.send(queue, message.content, requeuedProperties(message));
    } catch (error) {
      if (!this.#hasWarned) warn(`cannot move an interrupted task to the back of "${queue}": ${messageOf(error)}`);
      this.#hasWarned = true;
      return false;
    }
    if (hasFailed) await park(delivery, `its worker died ${count} times while it held the task`, this.#subscription);
    else await inbox.settle(delivery, "acknowledge");
    return true;
  }

  #start(delivery: Delivery): void {
    const task = runDelivery(delivery, this.#subscription)
      .catch(this.#subscription.lose)
      .finally(() => {
        this.#running.delete(task);
        this.#wake();
      });
    this.#running.add(task);
  }

  /** False when it was closed first. */
  async #runningAtMost(count: number): Promise<boolean> {
    while (this.#running.size > count && !this.#closed.aborted) {
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
    return !this.#closed.aborted;
  }
}
