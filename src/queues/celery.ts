import type { PoolSpec } from "../ports/pool-spec.js";

export const CELERY_ADVICE =
  "Celery acknowledges a task as it starts, so running tasks cannot be seen and a killed worker loses them. " +
  "Set task_acks_late=True, task_reject_on_worker_lost=True and worker_prefetch_multiplier=1 in the workers, " +
  "then source.acksLate in worker.yml";

/** Celery's default, on either broker. */
export function isCeleryAckingEarly({ source }: PoolSpec): boolean {
  return source.kind === "celery" && !source.acksLate;
}
