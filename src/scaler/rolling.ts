import type { Context } from "./context.js";
import { hasStayedUp } from "./health.js";
import type { TrackedPool } from "./tracked-pool.js";
import type { TrackedWorker } from "./tracked-worker.js";

/** The part of a pool that is replaced at a time, once a worker of the new revision has proved itself. */
const STEP_FRACTION = 0.25;

export function isOutdated(pool: TrackedPool, worker: TrackedWorker): boolean {
  return worker.revision !== pool.revision && worker.phase !== "reserved" && !worker.isLeaving && pool.revision !== "";
}

/** New workers fail, or none could be started. */
export function isRollHalted(pool: TrackedPool): boolean {
  return pool.errorMode.isSuspect || pool.problem !== undefined || pool.ready === null;
}

/** Retires workers of an earlier revision: one first, then a few at a time, idle ones before busy ones. */
export function roll(context: Context, pool: TrackedPool, workers: readonly TrackedWorker[]): void {
  if (isRollHalted(pool)) return;
  const current = workers.filter((worker) => worker.revision === pool.revision && !worker.isLeaving);
  const unproved = current.filter((worker) => !hasStayedUp(context, pool, worker));
  const proved = unproved.length < current.length;
  const leaving = workers.filter((worker) => worker.isLeaving).length;
  const coming = proved
    ? current.filter(({ state }) => state === "starting" || state === "waiting").length
    : unproved.length;
  const step = proved ? Math.ceil(workers.length * STEP_FRACTION) : 1;
  const next = workers
    .filter((worker) => isOutdated(pool, worker) && !worker.fixed)
    .sort((a, b) => Number(b.state === "idle") - Number(a.state === "idle"))
    .slice(0, Math.max(0, step - Math.max(leaving, coming)));
  for (const worker of next)
    worker.retire ??= `${pool.name} is being rolled, and this worker is of an earlier revision`;
}
