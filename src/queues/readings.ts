import { z } from "zod";
import { messageOf } from "../model/problems.js";
import { validate } from "../model/validation.js";
import type { QueueReading } from "../ports/queues.js";

export const count = z.number().int().nonnegative();

export function unknownReading(error: unknown): QueueReading {
  return { kind: "unknown", cause: messageOf(error) };
}

/** Validates what a service answered. The error names the first field at fault and quotes no value. */
export function parseReply<T>(schema: z.ZodType<T>, reply: unknown, service: string): T {
  return validate(schema, reply, (problem) => new Error(`${service} gave an answer that cannot be read (${problem})`));
}

const EXCERPT_LENGTH = 200;
/** As seconds this is in the year 5138, and as milliseconds in 1973. */
const MOST_EPOCH_SECONDS = 1e11;
/** In 2001. An earlier stamp is some other number, such as an id that the producer chose. */
const EARLIEST_STAMP_MS = 1e12;

/** What a task holds is the users' own, so text that is not such JSON gives nothing. */
export function parseJson<T>(schema: z.ZodType<T>, text: string | null): T | undefined {
  try {
    return schema.parse(JSON.parse(text ?? ""));
  } catch {
    return undefined;
  }
}

/** The start of a payload or an error. */
export function excerpt(text: string): string {
  return text.slice(0, EXCERPT_LENGTH);
}

/** Producers stamp messages in seconds or in milliseconds. */
export function epochMs(stamp: number): number {
  return stamp < MOST_EPOCH_SECONDS ? stamp * 1000 : stamp;
}

/** The age of the earliest of the times that are known. They are by another clock, which may be ahead. */
export function ageMs(timesMs: readonly (number | null | undefined)[], nowMs: number): number | undefined {
  const known = timesMs.filter((timeMs): timeMs is number => (timeMs ?? 0) >= EARLIEST_STAMP_MS);
  return known.length > 0 ? Math.max(0, Math.round(nowMs - Math.min(...known))) : undefined;
}
