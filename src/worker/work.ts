import { InputError } from "../model/problems.js";
import type { AttemptHandler } from "./attempt.js";
import { type Environment, queueNames, smallCount } from "./environment.js";
import { Intake } from "./intake.js";
import type { WorkerOptions } from "./task.js";

const DEFAULT_MAX_ATTEMPTS = 3;

export interface WorkOptions extends WorkerOptions {
  readonly env: Environment;
  /** The process has been told to end. */
  readonly terminated: AbortSignal;
}

/** Runs tasks until the pill. It touches nothing of the process, and imports only the client that it needs. */
export async function work(handler: AttemptHandler, options: WorkOptions): Promise<void> {
  const { env, terminated } = options;
  const pills = env.POOLWRIGHT_PILL === "fetch" ? new (await import("./pill-client.js")).PillClient(env) : undefined;
  const intake = new Intake(pills);
  const closeIntake = (): void => intake.close();
  terminated.addEventListener("abort", closeIntake);
  if (terminated.aborted) closeIntake();
  try {
    const consumer = await consumerFor(handler, intake, options);
    pills?.awaitPill(intake.closed).then(closeIntake);
    if (await intake.isStillOpen()) await consumer.run();
    intake.throwIfFailed();
    await pills?.reportDrainedUntil(terminated);
  } finally {
    terminated.removeEventListener("abort", closeIntake);
    closeIntake();
    pills?.close();
  }
}

async function consumerFor(handler: AttemptHandler, intake: Intake, { env, ...options }: WorkOptions) {
  const concurrency = smallCount("concurrency", options.concurrency ?? (env.POOLWRIGHT_CONCURRENCY || 1));
  const type = env.POOLWRIGHT_QUEUE_TYPE || "embedded";
  if (type === "embedded") {
    const { EmbeddedConsumer } = await import("./embedded.js");
    return new EmbeddedConsumer(handler, intake, { env, concurrency });
  }
  if (type === "rabbitmq") {
    const { RabbitMqConsumer } = await import("./rabbitmq/consumer.js");
    return new RabbitMqConsumer(handler, intake, {
      url: options.amqpUrl ?? env.AMQP_URL ?? "",
      queues: queueNames(env),
      workerId: env.POOLWRIGHT_WORKER_ID,
      concurrency,
      maxAttempts: smallCount("the number of attempts", options.maxAttempts ?? DEFAULT_MAX_ATTEMPTS),
    });
  }
  throw new InputError(
    `this worker reads embedded and rabbitmq queues, not ${type}. Use the queue's own client, and drain on SIGTERM.`,
  );
}
