import { z } from "zod";
import { CELERY_ADVICE, isCeleryAckingEarly } from "../../celery.js";
import { parseJson } from "../../replies.js";
import type { Queue } from "../../source.js";
import { ageMs, epochMs } from "../../timestamps.js";
import type { Layout } from "../kind.js";
import { optionalText, type Round, texts } from "../round.js";
import { noneHeld, readHeld } from "./held.js";
import { type CelerySource, DEFAULTS } from "./settings.js";

const ALL_STEPS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9];

/** Celery stamps no message, so `sent_at` is there only if the producer adds it. */
const stamped = z.object({ headers: z.object({ sent_at: z.number(), eta: z.string().nullish() }) });

export const layout: Layout<CelerySource> = {
  async read(queue, round) {
    const { name, source } = queue;
    const { prefix = "", visibilityTimeout = DEFAULTS.visibilityTimeoutMs } = source;
    const keys = listsOf(queue, source.separator, source.prioritySteps);
    const [separator, { byQueue, isComplete }, lengths] = await Promise.all([
      boundSeparator(queue, round),
      round.shared(`celery ${visibilityTimeout} ${prefix}`, () => readHeld(round, prefix, visibilityTimeout)),
      Promise.all(keys.map((key) => round.count("llen", key))),
    ]);
    const { due, scheduled, abandoned } = byQueue.get(name) ?? noneHeld();
    const ready = lengths.reduce((sum, length) => sum + length, abandoned);
    const arrivals = await Promise.all(keys.filter((_, at) => lengths[at]).map((key) => oldestArrivalMs(round, key)));
    const acksEarly = isCeleryAckingEarly(source);
    const isMisread = separator && separator !== (source.separator ?? DEFAULTS.separator);
    const isUnseen = separator === undefined && ready + due + scheduled === 0;
    return {
      reading: {
        kind: "known",
        ready,
        ...(acksEarly || !isComplete ? { inFlight: null, withheld: due } : { inFlight: due }),
        // Without one they would return to the list, and start another.
        needsOneWorker: scheduled > 0,
        oldestReadyMs: ageMs(arrivals, Date.now()),
        warnings: isMisread ? [separatorWarning(separator)] : undefined,
      },
      advice: [
        acksEarly && CELERY_ADVICE,
        isUnseen &&
          `${round.label} shows no trace of a Celery queue "${name}"; check its name, the database and source.prefix`,
      ].filter((message) => message !== false),
    };
  },

  /** Looks for tasks in the lists of other priority steps and separators than the pool's. */
  async check(queue, round) {
    const { separator, prioritySteps } = queue.source;
    const read = new Set(listsOf(queue, separator, prioritySteps));
    const separators = [separator, DEFAULTS.separator, ":", await boundSeparator(queue, round)];
    const others = [...new Set(separators.flatMap((each) => listsOf(queue, each || undefined, ALL_STEPS)))].filter(
      (key) => !read.has(key),
    );
    // Such a key may be of another type, and none of Celery's.
    const lengths = await Promise.all(others.map((key) => round.count("llen", key).catch(() => 0)));
    const unread = others.filter((_, at) => lengths[at]).map((key) => JSON.stringify(key));
    if (unread.length === 0) return [];
    return [
      `Celery has tasks in lists that are not counted: ${unread.join(", ")}. ` +
        "Set source.prioritySteps and source.separator to the priority_steps and sep of its broker_transport_options",
    ];
  },
};

/** Celery keeps a list for each step of priority. */
function listsOf(
  { name, source }: Queue<CelerySource>,
  separator = DEFAULTS.separator,
  steps: readonly number[] = DEFAULTS.prioritySteps,
): string[] {
  return [...new Set([0, ...steps])].map((step) => `${source.prefix ?? ""}${name}${step ? separator + step : ""}`);
}

/**
 * A queue's own binding is its name, the separator twice, and its name again. Gives nothing without any binding,
 * and `""` where the separator cannot be told, as when old bindings remain.
 */
async function boundSeparator({ name, source }: Queue<CelerySource>, round: Round): Promise<string | undefined> {
  const [binding, other] = await round.ask(texts, "srandmember", `${source.prefix ?? ""}_kombu.binding.${name}`, 2);
  if (binding === undefined) return undefined;
  const separator = binding.slice(name.length, binding.length / 2);
  return other === undefined && binding === name + separator + separator + name ? separator : "";
}

function separatorWarning(separator: string): string {
  return (
    `Celery puts ${JSON.stringify(separator)} before a priority, so tasks that have one are not counted. ` +
    "Set source.separator to that, and source.prioritySteps to its priority_steps"
  );
}

async function oldestArrivalMs(round: Round, key: string): Promise<number | undefined> {
  const headers = parseJson(stamped, await round.ask(optionalText, "lindex", key, -1))?.headers;
  return headers && Math.max(epochMs(headers.sent_at), Date.parse(headers.eta ?? "") || 0);
}
