import { z } from "zod";
import type { FailedTasks } from "../../ports/queues.js";
import { count, excerpt, optional, parseReply } from "../replies.js";
import type { QueueReport } from "../source.js";

export type Row = Readonly<Record<string, unknown>>;

/** Runs one statement within a transaction. A column's name is in lower case, without its underscores. */
export type Select = (text: string, values?: readonly unknown[]) => Promise<{ columns: string[]; rows: Row[] }>;

/** How one library, or the user's own query, keeps tasks in tables. */
export interface Layout {
  /** In the order of `queues`, and in a fixed number of statements. */
  read(select: Select, queues: readonly string[]): Promise<QueueReport[]>;
  /** These two are as a `Broker`'s. */
  failed?(select: Select, queue: string, limit: number): Promise<FailedTasks>;
  retry?(select: Select, queue: string): Promise<number>;
}

/** `bigint` and `numeric` arrive as text. */
const numeric = z.union([z.number(), z.string().transform(Number)]);
const optionalCount = optional(numeric.pipe(count));

export const figuresRow = z.object({
  ready: optionalCount,
  inflight: optionalCount,
  oldestseconds: optional(numeric.pipe(z.number())),
  published: optionalCount,
  completed: optionalCount,
  failed: optionalCount,
  lastcause: optional(z.string()),
  cap: optionalCount,
  redelivers: optional(z.boolean()),
});

const failedRow = z.object({
  total: numeric,
  id: z.string(),
  payload: optional(z.string()),
  cause: optional(z.string()),
  attempts: optionalCount,
  failedat: optional(z.date()),
});

/** A queue with no row is empty, as is a sum over no rows, which is `NULL`. */
export function reportOf(columns: readonly string[], row: Row | undefined, capCause: string): QueueReport {
  const figures = parseReply(figuresRow, row ?? {}, "the query");
  const { ready = 0, inflight = 0, oldestseconds, published, completed, failed = 0, lastcause, cap } = figures;
  return {
    reading: {
      kind: "known",
      ready,
      inFlight: columns.includes("inflight") ? inflight : null,
      published,
      completed,
      oldestReadyMs: oldestseconds === undefined ? undefined : Math.max(0, Math.round(oldestseconds * 1000)),
      failures: columns.includes("failed") ? { held: failed, lastCause: lastcause && excerpt(lastcause) } : undefined,
      cap: cap === undefined ? undefined : { tasks: cap, cause: capCause },
    },
    redelivers: figures.redelivers,
  };
}

export function failedTasksOf(rows: readonly Row[]): FailedTasks {
  const parsed = parseReply(z.array(failedRow), rows, "the query");
  const tasks = parsed.map(({ id, payload = "", cause, attempts, failedat }) => ({
    id,
    payload: excerpt(payload),
    cause: cause && excerpt(cause),
    attempts,
    failedAtMs: failedat?.getTime(),
  }));
  return { count: parsed[0]?.total ?? 0, tasks };
}
