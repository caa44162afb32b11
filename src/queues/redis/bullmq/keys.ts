import { z } from "zod";
import { optionalNumber, type Round, texts } from "../round.js";

/** Past this many active jobs, they are counted but not asked for their workers. */
export const MAX_JOBS_TRACED = 5_000;
/** A delayed job's score is its due time in ms times this, plus a sequence number. */
const SCORES_PER_MS = 4096n;

/** Up to version 4, BullMQ wakes workers for delayed jobs by an entry such as `0:1700000000000` among the waiting. */
const isMarker = (id: string): boolean => id.startsWith("0:");

export type Keys = Awaited<ReturnType<typeof readKeys>>;

/** In the order that a job passes through, so that one which moves meanwhile is counted twice rather than missed. */
export async function readKeys(round: Round, base: string, nowMs: number) {
  const length = (key: string) => round.count("llen", base + key);
  const size = (key: string) => round.count("zcard", base + key);
  const range = (command: string, key: string, ...args: (string | number)[]) =>
    round.ask(texts, command, base + key, ...args);
  const metric = (key: string) => round.ask(optionalNumber, "hget", `${base}metrics:${key}`, "count");
  const [before, during, after] = await Promise.all([
    Promise.all([
      round.count("exists", `${base}meta`),
      round.ask(z.array(optionalNumber), "hmget", `${base}meta`, "paused", "concurrency", "max", "duration"),
      round.ask(optionalNumber, "get", `${base}id`),
      round.count("exists", `${base}limiter`),
      size("waiting-children"),
      size("delayed"),
      round.count("zcount", `${base}delayed`, 0, `(${BigInt(nowMs + 1) * SCORES_PER_MS}`),
      range("zrange", "delayed", 0, 0, "withscores"),
    ]),
    Promise.all([
      length("paused"),
      size("prioritized"),
      range("zrange", "prioritized", 0, 0),
      range("zrange", "prioritized", -1, -1),
      length("wait"),
      range("lrange", "wait", 0, 0),
      range("lrange", "wait", -2, -1),
      length("active"),
      range("lrange", "active", 0, MAX_JOBS_TRACED - 1),
    ]),
    Promise.all([metric("completed"), metric("failed"), size("failed"), range("zrange", "failed", -1, -1)]),
  ]);
  const [hasMeta, [paused, concurrency, max, durationMs], id, limiter, parents, delayed, due, [, firstScore]] = before;
  const [parked, prioritized, mostUrgent, leastUrgent, listed, newest, oldest, active, activeIds] = during;
  const [completed, failedInAll, failed, [lastFailedId]] = after;
  const ends = [...new Set([...newest, ...oldest])];
  const wait = Math.max(0, listed - ends.filter(isMarker).length);
  return {
    exists: hasMeta > 0 || id !== null,
    paused: paused === 1,
    concurrency: concurrency || undefined,
    rateLimit: max && durationMs ? { max, durationMs } : undefined,
    isCountingStarts: limiter > 0,
    published: id ?? 0,
    waiting: due + prioritized + wait,
    /** The oldest waiting job is among these, unless its priority is neither the highest nor the lowest. */
    sampledIds: [...ends.filter((end) => !isMarker(end)), ...mostUrgent, ...leastUrgent],
    firstDueAtMs: due > 0 ? Number(firstScore) / Number(SCORES_PER_MS) : undefined,
    active,
    activeIds,
    unfinished: parents + delayed + parked + prioritized + wait + active,
    finished: completed === null ? undefined : completed + (failedInAll ?? 0),
    failed,
    failedInAll: failedInAll ?? undefined,
    lastFailedId,
  };
}
