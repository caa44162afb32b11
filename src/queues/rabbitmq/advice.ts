import { formatDuration } from "../../model/format.js";
import type { QueueView } from "./figures.js";
import type { Alarm } from "./management.js";

const DEFAULT_ACK_TIMEOUT_MS = 30 * 60_000;

export const AUTO_ACK_ADVICE =
  "a consumer takes tasks without acknowledgement, so running tasks cannot be seen and a killed worker " +
  "loses them. Acknowledge each task when it is done, with a prefetch of 1";

export const MONITORING_ADVICE =
  'the RabbitMQ user needs the tag "monitoring" to see which workers are idle, and whether they acknowledge their ' +
  "tasks. Without it, no worker is killed until the queue shows an acknowledgement";

export const PREFETCH_WARNING =
  "a RabbitMQ consumer has no prefetch limit, so it takes tasks that other workers could run. " +
  "Set its prefetch to the pool's concurrency";

export function alarmWarning({ node, resource }: Alarm): string {
  return (
    `RabbitMQ has a ${resource} alarm on ${node}, so it takes no messages: publishers wait, and so do workers that ` +
    "have a result to send or a failed task to park"
  );
}

/** RabbitMQ applies one policy to a queue, so a second one would do nothing, or replace the first. */
function howToSet({ statistics }: QueueView, setting: string): string {
  const policy = statistics?.policy;
  return policy
    ? `Add ${setting} to the queue's policy "${policy}", since RabbitMQ applies only one policy to a queue`
    : `Give the queue a policy with ${setting}`;
}

/** How to have the broker remove a task that ends every worker which takes it. */
export function poisonAdvice(view: QueueView): string {
  return view.counts.type === "quorum"
    ? `${howToSet(view, "a low delivery-limit and a dead-letter-exchange")}, and use a prefetch of 1`
    : "A classic queue hands a task out without limit: use a quorum queue with a delivery-limit and a " +
        "dead-letter-exchange, or run the tasks with poolwright worker";
}

/** `version` is the broker's. */
export function timeoutAdvice(view: QueueView, version: string | undefined, maxDurationMs: number): string[] {
  const [major = 0, minor = 0] = (version ?? "").split(".").map(Number);
  const timesOnlyQuorumQueues = major > 4 || (major === 4 && minor >= 3);
  if (timesOnlyQuorumQueues && view.counts.type !== "quorum") return [];
  const timeoutMs = ackTimeoutMs(view);
  if ((timeoutMs ?? DEFAULT_ACK_TIMEOUT_MS) >= maxDurationMs) return [];
  const limit =
    timeoutMs === undefined ? `${formatDuration(DEFAULT_ACK_TIMEOUT_MS)} by default` : formatDuration(timeoutMs);
  const isArgument = (view.counts.arguments?.["x-consumer-timeout"] ?? maxDurationMs) < maxDurationMs;
  const remedy = isArgument
    ? `Declare the queue anew with x-consumer-timeout at ${maxDurationMs}`
    : howToSet(view, `"consumer-timeout": ${maxDurationMs}`);
  return [
    `RabbitMQ's acknowledgement timeout (${limit}) is below tasks.max-duration (${formatDuration(maxDurationMs)}), ` +
      `so a longer task is taken back and runs twice. ${remedy}, or lower tasks.max-duration`,
  ];
}

/** After this long the broker takes a task back. Unset where only the broker's own setting applies, unseen. */
function ackTimeoutMs({ counts, statistics, consumers }: QueueView): number | undefined {
  const limitsMs = [
    counts.arguments?.["x-consumer-timeout"],
    statistics?.effective_policy_definition?.["consumer-timeout"],
    consumers[0]?.consumer_timeout,
  ].filter((limitMs) => limitMs !== undefined);
  return limitsMs.length > 0 ? Math.min(...limitsMs) : undefined;
}
