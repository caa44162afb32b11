import { z } from "zod";
import { CELERY_ADVICE, isCeleryAckingEarly } from "../celery.js";
import type { Layout, Round } from "./round.js";

/** Kombu keeps a list for each step of priority. */
const PRIORITY_SUFFIXES = ["", "\x06\x163", "\x06\x166", "\x06\x169"];
const MAX_HELD_TASKS_READ = 10_000;

const heldEntry = z.tuple([
  z.object({ headers: z.object({ eta: z.string().nullish() }).nullish() }),
  z.string().nullable(),
  z.string(),
]);

interface Held {
  /** Tasks that workers have taken and may run now. */
  readonly due: number;
  /** Workers also hold tasks until their `eta`. */
  readonly hasScheduled: boolean;
}

export const celery: Layout = {
  redelivers: (pool) => !isCeleryAckingEarly(pool),

  async read(pool, round) {
    const prefix = pool.source.prefix ?? "";
    const lengths = PRIORITY_SUFFIXES.map((suffix) => round.count("llen", `${prefix}${pool.queue}${suffix}`));
    const [bindings, { byQueue, isComplete }, ...listed] = await Promise.all([
      round.count("exists", `${prefix}_kombu.binding.${pool.queue}`),
      round.shared(`${prefix}unacked`, () => readHeld(round, `${prefix}unacked`)),
      ...lengths,
    ]);
    const ready = listed.reduce((sum, length) => sum + length);
    const { due = 0, hasScheduled = false } = byQueue.get(pool.queue) ?? {};
    // One worker must stay to hold scheduled tasks: they would return to the list, and start another.
    const held = Math.max(due, hasScheduled ? 1 : 0);
    const acksEarly = isCeleryAckingEarly(pool);
    const counts = acksEarly || !isComplete ? { ready: ready + held, inFlight: null } : { ready, inFlight: held };
    const advice = [
      acksEarly && CELERY_ADVICE,
      bindings + ready + held === 0 &&
        `${round.label} shows no trace of a Celery queue "${pool.queue}"; check its name, the database and source.prefix`,
    ].filter((message) => message !== false);
    return { reading: { kind: "known", ...counts }, advice };
  },
};

async function readHeld(round: Round, key: string): Promise<{ byQueue: Map<string, Held>; isComplete: boolean }> {
  const page = z.tuple([z.string(), z.array(z.string())]);
  const [cursor, fields] = await round.ask(page, "hscan", key, 0, "count", MAX_HELD_TASKS_READ);
  const byQueue = new Map<string, Held>();
  const nowMs = Date.now();
  let isComplete = cursor === "0";
  for (const entry of fields.filter((_, index) => index % 2 === 1)) {
    const task = parseHeldTask(entry);
    isComplete &&= task !== undefined;
    if (!task) continue;
    const { due = 0, hasScheduled = false } = byQueue.get(task.queue) ?? {};
    byQueue.set(task.queue, task.etaMs > nowMs ? { due, hasScheduled: true } : { due: due + 1, hasScheduled });
  }
  return { byQueue, isComplete };
}

/** An entry of the hash `unacked` is `[message, exchange, routing key]`, and Celery routes by the queue's name. */
export function parseHeldTask(entry: string): { queue: string; etaMs: number } | undefined {
  try {
    const [{ headers }, , queue] = heldEntry.parse(JSON.parse(entry));
    return { queue, etaMs: Date.parse(headers?.eta ?? "") || 0 };
  } catch {
    return undefined;
  }
}
