import { meanTaskMs, watchCount } from "./attempts.js";
import type { BatchPlan, BatchRecord } from "./model.js";

const MAX_CAUSE_LINE_LENGTH = 200;

export function newRecord(plan: BatchPlan, nowMs: number): BatchRecord {
  const counts = { total: 0, next: 1, done: 0, doneMs: 0, discarded: 0, missedDeadlines: 0, speculated: 0 };
  const sizes = { largestPayloadBytes: 0, largestResultBytes: 0, resultBytes: 0 };
  return { ...plan, ...counts, ...sizes, expiredFailures: 0, createdAtMs: nowMs, phase: "receiving", paces: {} };
}

interface Completion {
  readonly tookMs: number;
  readonly resultBytes: number;
  /** The batch's attempts that ran at the time, itself included. */
  readonly running: number;
}

export function countCompletion(record: BatchRecord, { tookMs, resultBytes, running }: Completion): void {
  record.done++;
  record.doneMs += tookMs;
  record.resultBytes += resultBytes;
  record.largestResultBytes = Math.max(record.largestResultBytes, resultBytes);
  if (record.done === watchCount(record)) record.watchedMeanMs = meanTaskMs(record);
  const level = Math.round(Math.log2(running));
  const { done, totalMs, totalRunning } = record.paces[level] ?? { done: 0, totalMs: 0, totalRunning: 0 };
  record.paces[level] = { done: done + 1, totalMs: totalMs + tookMs, totalRunning: totalRunning + running };
}

export function countFailure(record: BatchRecord, error: string, atMs: number): void {
  record.failedAttempts = (record.failedAttempts ?? 0) + 1;
  record.lastFailure = { atMs, cause: causeOf(error) };
}

/** One line. A command's error begins with how it ended, and its output most often ends with why. */
export function causeOf(error: string): string {
  const [first = "", ...rest] = error.trim().split(/\s*\n\s*/);
  return [first, ...rest.slice(-1)].map((line) => line.slice(0, MAX_CAUSE_LINE_LENGTH)).join(": ");
}
