import type { Activity, Cap, QueueFigures, QueueReading } from "../../ports/queues.js";
import type { Holder } from "../source.js";
import { ageMs, epochMs } from "../timestamps.js";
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
export function readingOf(view: QueueView, acksEarly: boolean): QueueReading {
  const { counts, statistics, consumers } = view;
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
  const figures = {
    kind: "known",
    ready,
    lagMs,
    ...totalsOf(statistics),
    consumers: statistics?.consumers,
    oldestReadyMs: oldestReadyMs(statistics, ready, held),
    cap: capOf(view),
  } as const;
  if (acksEarly) return { ...figures, inFlight: null, withheld: held };
  return { ...figures, inFlight: held, activity: activityOf(consumers, held) };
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

/** A channel may serve several queues, and its count is older than the queue's. */
export function holdersOf({ counts, consumers }: QueueView): Holder[] {
  const tasksByChannel = new Map(consumers.map((row) => [row.channel_details?.name ?? "", row.unacknowledged ?? 0]));
  return [...tasksByChannel].map(([name, tasks]) => ({
    name,
    tasks: Math.min(tasks, counts.messages_unacknowledged ?? tasks),
  }));
}

/** How often a task may be returned before the queue gives it up. Unset where the broker does not say. */
export function deliveryLimitOf({ counts, statistics }: QueueView): number | undefined {
  if (counts.type === "classic") return Number.POSITIVE_INFINITY;
  const limit =
    statistics?.delivery_limit ??
    counts.arguments?.["x-delivery-limit"] ??
    statistics?.effective_policy_definition?.["delivery-limit"];
  return limit === "unlimited" || (limit ?? 0) < 0 ? Number.POSITIVE_INFINITY : limit;
}

function capOf({ counts, consumers }: QueueView): Cap | undefined {
  const queue = `queue "${counts.name}"`;
  if (counts.arguments?.["x-single-active-consumer"])
    return { workers: 1, cause: `${queue} has a single active consumer` };
  return consumers.some((row) => row.exclusive)
    ? { workers: 1, cause: `${queue} has an exclusive consumer` }
    : undefined;
}

/** Only classic queues show a stamp. It may be that of a running task, and so counts only while none runs. */
function oldestReadyMs(statistics: QueueRow | undefined, ready: number, held: number): number | undefined {
  const stamp = statistics?.head_message_timestamp;
  const isWaiting = ready > 0 && held === 0 && statistics?.messages_unacknowledged === 0;
  return isWaiting && stamp ? ageMs([epochMs(stamp)], Date.now()) : undefined;
}
