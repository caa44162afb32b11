import { queuesOf } from "../../src/ports/pool-spec.js";
import type { Activity, QueueFigures } from "../../src/ports/queues.js";
import type { WorkerIdentity } from "../../src/tasks/rules/model.js";
import type { Delivery, Dispatcher, DispatcherOptions } from "./dispatcher.js";

const MISSED_HEARTBEATS = 3;

interface Message {
  readonly task: string;
  deliveries: number;
}

interface Unacknowledged {
  readonly message: Message;
  readonly worker: string;
  heardAtMs: number;
}

interface Totals {
  published: number;
  completed: number;
  redelivered: number;
}

class Queue {
  readonly ready: Message[] = [];
  readonly unacknowledged = new Set<Unacknowledged>();
  readonly totals: Totals = { published: 0, completed: 0, redelivered: 0 };
  deadLettered = 0;
  /** The last two samples of the totals. The older one is served. */
  samples: readonly [Totals, Totals] = [{ ...this.totals }, { ...this.totals }];
}

/**
 * A RabbitMQ quorum queue with consumers that know nothing of us. A dead consumer's message returns to the head of the
 * queue until its delivery limit, a rejected one is dead-lettered, and the totals are served late.
 */
export class Broker implements Dispatcher {
  readonly #queues = new Map<string, Queue>();

  constructor(private readonly options: DispatcherOptions) {}

  publish(name: string): string {
    const queue = this.#queue(name);
    const task = `${name}.${++queue.totals.published}`;
    queue.ready.push({ task, deliveries: 0 });
    return task;
  }

  hasReady(name: string): boolean {
    return this.#queue(name).ready.length > 0;
  }

  take(worker: WorkerIdentity, nowMs: number): Delivery | undefined {
    const name = queuesOf(worker).find((one) => this.hasReady(one)) ?? worker.queue;
    const queue = this.#queue(name);
    const message = queue.ready.shift();
    if (!message) return undefined;
    if (++message.deliveries > 1) queue.totals.redelivered++;
    const held = { message, worker: worker.id, heardAtMs: nowMs };
    queue.unacknowledged.add(held);
    return {
      task: message.task,
      queue: name,
      isOver: () => !queue.unacknowledged.has(held),
      heartbeat(atMs) {
        held.heardAtMs = atMs;
      },
      complete() {
        queue.unacknowledged.delete(held);
        queue.totals.completed++;
      },
      fail: () => this.#takeBack(queue, held, { requeue: false }),
      disconnect: () => this.#takeBack(queue, held, { requeue: true }),
    };
  }

  workerEnded(): void {}

  tick(nowMs: number): void {
    const silentSinceMs = nowMs - MISSED_HEARTBEATS * this.options.heartbeatIntervalMs;
    for (const queue of this.#queues.values()) {
      queue.samples = [queue.samples[1], { ...queue.totals }];
      for (const held of queue.unacknowledged) {
        if (held.heardAtMs < silentSinceMs) this.#takeBack(queue, held, { requeue: true });
      }
    }
  }

  figures(name: string): QueueFigures {
    const { ready, unacknowledged, samples, deadLettered } = this.#queue(name);
    const { published, completed, redelivered } = samples[0];
    const activity = new Map<string, Activity>();
    for (const { worker } of unacknowledged) activity.set(worker, { tasks: (activity.get(worker)?.tasks ?? 0) + 1 });
    const { maxAttempts } = this.options;
    const failures = { held: deadLettered, total: redelivered, maxAttempts, advice: "Lower the delivery limit." };
    const counts = { ready: ready.length, inFlight: unacknowledged.size };
    return { kind: "known", ...counts, published, completed, activity, failures };
  }

  #takeBack(queue: Queue, held: Unacknowledged, { requeue }: { requeue: boolean }): void {
    if (!queue.unacknowledged.delete(held)) return;
    if (requeue && held.message.deliveries < this.options.maxAttempts) {
      queue.ready.unshift(held.message);
      return;
    }
    queue.deadLettered++;
    this.options.onGivenUp(held.message.task);
  }

  #queue(name: string): Queue {
    const queue = this.#queues.get(name) ?? new Queue();
    this.#queues.set(name, queue);
    return queue;
  }
}
