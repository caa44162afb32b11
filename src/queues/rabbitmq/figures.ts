import type { Activity, QueueFigures, QueueReading } from "../../ports/queues.js";
import type { ConsumerRow, QueueRow } from "./management.js";

const CLASSIC_LAG_MS = 100;
const QUORUM_LAG_MS = 5_000;
const STATISTICS_LAG_MS = 10_000;

export interface Consumer extends ConsumerRow {
  /** Of its channel. */
  readonly unacknowledged: number | undefined;
}

/** All that the broker says of one queue. */
export interface QueueView {
  readonly counts: QueueRow;
  readonly statistics: QueueRow | undefined;
  readonly consumers: readonly Consumer[];
}

/** `acksEarly`: its consumers acknowledge a task before they run it, so the broker never sees a running one. */
export function readingOf({ counts, statistics, consumers }: QueueView, acksEarly: boolean): QueueReading {
  const queue = `queue "${counts.name}"`;
  if (counts.type === "stream") {
    return { kind: "unknown", cause: `${queue} is a RabbitMQ stream, whose length does not fall as tasks are done` };
  }
  if (["down", "crashed", "stopped", "minority"].includes(counts.state ?? "")) {
    return { kind: "unknown", cause: `RabbitMQ gives the state of ${queue} as "${counts.state}"` };
  }
  const isFresh = counts.messages_ready !== undefined;
  const { messages_ready: ready, messages_unacknowledged: held } = isFresh ? counts : (statistics ?? counts);
  if (ready === undefined || held === undefined) {
    return { kind: "unknown", cause: `RabbitMQ has no counts for ${queue} yet` };
  }
  const lagMs = !isFresh ? STATISTICS_LAG_MS : counts.type === "classic" ? CLASSIC_LAG_MS : QUORUM_LAG_MS;
  const figures = { kind: "known", lagMs, ...totalsOf(statistics) } as const;
  if (acksEarly) return { ...figures, ready: ready + held, inFlight: null };
  return { ...figures, ready, inFlight: held, activity: activityOf(consumers, held) };
}

/** Both or neither: they lag the counts, so one worked out from the other would take a burst for finished work. */
function totalsOf(statistics: QueueRow | undefined): Pick<QueueFigures, "published" | "completed"> {
  if (!statistics?.message_stats) return {};
  const { publish = 0, ack = 0, deliver_no_ack: unacknowledged = 0 } = statistics.message_stats;
  return { published: publish, completed: ack + unacknowledged };
}

/**
 * By consumer tag. Channels are reported seconds later than the queue's count, so an idle one is believed
 * only while the busy ones account for every task in flight.
 */
function activityOf(consumers: readonly Consumer[], inFlight: number): Map<string, Activity> {
  const tasksByTag = new Map<string, number>();
  let accounted = 0;
  for (const { consumer_tag: tag, unacknowledged } of consumers) {
    const tasks = inFlight === 0 ? 0 : unacknowledged;
    if (tasks === undefined) continue;
    tasksByTag.set(tag, (tasksByTag.get(tag) ?? 0) + tasks);
    accounted += tasks;
  }
  const believed = [...tasksByTag].filter(([, tasks]) => tasks > 0 || accounted >= inFlight);
  return new Map(believed.map(([tag, tasks]) => [tag, { tasks }]));
}

/** After this long the broker takes a task back. Unset where only the broker's own setting applies, unseen. */
export function ackTimeoutMs({ counts, statistics, consumers }: QueueView): number | undefined {
  const limitsMs = [
    counts.arguments?.["x-consumer-timeout"],
    statistics?.effective_policy_definition?.["consumer-timeout"],
    consumers[0]?.consumer_timeout,
  ].filter((limitMs) => limitMs !== undefined);
  return limitsMs.length > 0 ? Math.min(...limitsMs) : undefined;
}
