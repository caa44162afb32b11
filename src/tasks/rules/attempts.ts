import type { Attempt, BatchRecord, Rules, Task } from "./model.js";

const MISSED_HEARTBEATS = 3;
/** Below this, a pause of the worker's runtime would read as its death. */
const MIN_SILENCE_MS = 3000;
const MAX_FREE_WORKER_WAIT_MS = 30_000;

/** How long an attempt may go without a heartbeat. */
export function silenceLimitMs(heartbeatIntervalMs: number): number {
  return Math.max(MISSED_HEARTBEATS * heartbeatIntervalMs, MIN_SILENCE_MS);
}

/**
 * How long a task waits for a free worker before one is taken from a late attempt or a later stage, and for a worker
 * on another node before it runs on the same one again.
 */
export function freeWorkerWaitMs({ deadlineMs }: Rules): number {
  return Math.min(deadlineMs / 2, MAX_FREE_WORKER_WAIT_MS);
}

/** The mean time of the attempts that gave the batch's results. Unknown until one has. */
export function meanTaskMs({ done, doneMs }: BatchRecord): number | undefined {
  return done > 0 ? doneMs / done : undefined;
}

/** How many tasks must be done before the others are watched. */
export function watchCount({ total, rules }: BatchRecord): number {
  return Math.floor((total * rules.speculation.thresholdPercent) / 100);
}

/** How long an attempt may run before a second one is started beside it; `Infinity` while nothing is watched. */
export function speculationThresholdMs(record: BatchRecord): number {
  const { thresholdPercent, minTimeMs, multiplier } = record.rules.speculation;
  if (thresholdPercent >= 100 || record.done < watchCount(record)) return Number.POSITIVE_INFINITY;
  const meanMs = watchCount(record) === 0 ? 0 : (record.watchedMeanMs ?? meanTaskMs(record) ?? 0);
  return Math.max(meanMs, minTimeMs) * multiplier;
}

export function standingOf(attempt: Attempt, silenceMs: number, nowMs: number): Attempt["standing"] {
  if (nowMs < (attempt.graceUntilMs ?? 0)) return attempt.standing;
  if (nowMs - attempt.heardAtMs > silenceMs) return "silent";
  return nowMs >= attempt.deadlineAtMs ? "late" : "on-time";
}

export function isRunning({ standing }: Attempt): boolean {
  return standing !== "silent";
}

/** `open` asks for one more attempt, whether or not others still run. */
export function stateOf(task: Task, rules: Rules, thresholdMs: number, nowMs: number): Task["state"] {
  const newest = task.attempts.findLast(({ standing }) => standing === "on-time");
  if (task.used >= rules.maxAttempts) {
    const mayStillWin = newest !== undefined || (task.attempts.some(isRunning) && nowMs < task.lastDeadlineAtMs);
    return mayStillWin ? "assigned" : "failed";
  }
  return newest === undefined || newest.heardAtMs - newest.startedAtMs >= thresholdMs ? "open" : "assigned";
}
