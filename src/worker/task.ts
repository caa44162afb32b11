/** One attempt at a task. */
export interface Task {
  readonly payload: Buffer;
  /** A package's number in its batch, a task's number in its queue, or a RabbitMQ message's id. */
  readonly id: string;
  /** The same for every attempt at this task: an idempotency key for other services. */
  readonly key: string;
  /** From 1. */
  readonly attempt: number;
  /** The id of a package's batch. */
  readonly batch?: string | undefined;
  /** Aborts when this attempt has lost, and its result would be discarded. A pill never aborts it. */
  readonly signal: AbortSignal;
  /**
   * Runs `effect` unless some attempt has already claimed `key`, and says whether it ran. Keys are shared within a
   * batch; outside a batch, within the task. An effect that throws frees its key. Needs the embedded task service.
   */
  readonly once: (key: string, effect: () => unknown) => Promise<boolean>;
}

/** Returns the task's result, if it has one. To throw is to fail the attempt. */
// biome-ignore lint/suspicious/noConfusingVoidType: a handler without a result need not return anything
export type Handler = (task: Task) => Promise<string | Uint8Array | void> | string | Uint8Array | void;

export interface WorkerOptions {
  /** Tasks run at once. Default: `concurrency` in the pool's `worker.yml`. */
  readonly concurrency?: number | undefined;
  /** RabbitMQ: the broker, such as `amqp://user:password@host/vhost`. Default: `AMQP_URL`. */
  readonly amqpUrl?: string | undefined;
  /** RabbitMQ: attempts before a task is moved to the queue `<queue>.failed`. Default: 3. */
  readonly maxAttempts?: number | undefined;
}
