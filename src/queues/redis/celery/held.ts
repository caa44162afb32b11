import { z } from "zod";
import { parseJson } from "../../replies.js";
import { type Round, texts } from "../round.js";

const MAX_HELD_TASKS_READ = 10_000;

const heldEntry = z.tuple([
  z.object({ headers: z.object({ eta: z.string().nullish() }).nullish() }),
  z.string().nullable(),
  z.string(),
]);

/** One queue's tasks that workers have taken and not acknowledged. */
export interface Held {
  /** They run, or are prefetched. */
  due: number;
  /** They wait in a worker for their `eta`. */
  scheduled: number;
  /** Due, and past the visibility timeout. Only a running worker puts them back. */
  abandoned: number;
}

export const noneHeld = (): Held => ({ due: 0, scheduled: 0, abandoned: 0 });

/** All queues of a database share these keys. */
export async function readHeld(round: Round, prefix: string, visibilityTimeoutMs: number) {
  const nowMs = Date.now();
  const takenByS = (nowMs - visibilityTimeoutMs) / 1000;
  const [[cursor, fields], overdue] = await Promise.all([
    round.ask(z.tuple([z.string(), texts]), "hscan", `${prefix}unacked`, 0, "count", MAX_HELD_TASKS_READ),
    // The counts stand without it, where the user may not read this key.
    round
      .ask(texts, "zrangebyscore", `${prefix}unacked_index`, 0, takenByS, "limit", 0, MAX_HELD_TASKS_READ)
      .catch(() => []),
  ]);
  const overdueTags = new Set(overdue);
  const byQueue = new Map<string, Held>();
  let isComplete = cursor === "0";
  for (let at = 0; at < fields.length; at += 2) {
    const task = parseHeldTask(fields[at + 1] ?? "");
    isComplete &&= task !== undefined;
    if (!task) continue;
    const held = byQueue.get(task.queue) ?? noneHeld();
    held[task.etaMs > nowMs ? "scheduled" : overdueTags.has(fields[at] ?? "") ? "abandoned" : "due"]++;
    byQueue.set(task.queue, held);
  }
  return { byQueue, isComplete };
}

/** An entry of the hash `unacked` is `[message, exchange, routing key]`, and Celery routes by the queue's name. */
export function parseHeldTask(entry: string): { queue: string; etaMs: number } | undefined {
  const parsed = parseJson(heldEntry, entry);
  return parsed && { queue: parsed[2], etaMs: Date.parse(parsed[0].headers?.eta ?? "") || 0 };
}
