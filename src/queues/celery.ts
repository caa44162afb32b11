import { parseBoolean } from "../config/parsing/values.js";
import type { SourceSettings, SourceWith } from "./source.js";

// What holds for Celery on either of its brokers.

export const CELERY_SETTINGS = {
  "queues.acks-late": { parse: parseBoolean, help: "whether the workers acknowledge a task after running it" },
} as const satisfies SourceSettings;

export const CELERY_ADVICE =
  "Celery acknowledges a task as it starts, so running tasks cannot be seen and a killed worker loses them. " +
  "Set task_acks_late=True, task_reject_on_worker_lost=True and worker_prefetch_multiplier=1 in the workers, " +
  "then source.acksLate in worker.yml";

/** Celery's default. */
export function isCeleryAckingEarly({ kind, acksLate }: SourceWith<typeof CELERY_SETTINGS>): boolean {
  return kind === "celery" && !acksLate;
}
