import { freeWorkerWaitMs } from "./attempts.js";
import type { Batch, HeldAttempt } from "./batch.js";
import type { Task } from "./model.js";

/** The batches of one queue in the order in which they get a worker: earlier stages, the most urgent, the least served. */
export function servingOrder(batches: readonly Batch[]): Batch[] {
  const ready = batches.filter((batch) => batch.ready > 0);
  const depth = (batch: Batch): number => ready.filter((other) => batch.follows(other)).length;
  const dueMs = ({ dueAtMs }: Batch): number => dueAtMs ?? Number.MAX_SAFE_INTEGER;
  return ready.sort((a, b) => depth(a) - depth(b) || dueMs(a) - dueMs(b) || a.held.size - b.held.size);
}

/** Late attempts whose workers are needed: tasks have waited since `backlogSinceMs`, and no worker was free. */
export function lateAttemptsToAbort(batches: readonly Batch[], backlogSinceMs: number, nowMs: number): HeldAttempt[] {
  const ready = batches.reduce((sum, batch) => sum + batch.ready, 0);
  const isNeeded = ({ batch, attempt }: HeldAttempt): boolean =>
    attempt.standing === "late" &&
    nowMs - Math.max(backlogSinceMs, attempt.deadlineAtMs) >= freeWorkerWaitMs(batch.record.rules);
  return batches.flatMap((batch) => [...batch.held].filter(isNeeded)).slice(0, ready);
}

/** For each new attempt that has found no room, the attempt of a later stage that has done the least work. */
export function preemptions(batches: readonly Batch[], backlogSinceMs: number, nowMs: number): Map<HeldAttempt, Task> {
  const chosen = new Map<HeldAttempt, Task>();
  for (const batch of batches) {
    if (batch.laterStages.size === 0) continue;
    const victims = batches
      .filter((other) => other.follows(batch))
      .flatMap((other) => [...other.held].filter((held) => held.attempt.standing !== "silent" && !chosen.has(held)))
      .sort((a, b) => a.attempt.startedAtMs - b.attempt.startedAtMs);
    for (const task of batch.tasks.open.values()) {
      const waitedMs = nowMs - Math.max(backlogSinceMs, task.sinceMs, task.preemptedAtMs ?? 0);
      if (waitedMs < freeWorkerWaitMs(batch.record.rules)) continue;
      const victim = victims.pop();
      if (!victim) break;
      chosen.set(victim, task);
    }
  }
  return chosen;
}
