import { z } from "zod";
import { messageOf } from "../model/problems.js";
import { validate } from "../model/validation.js";
import type { QueueReading } from "../ports/queues.js";

const EXCERPT_LENGTH = 200;

export const count = z.number().int().nonnegative();

/** SQL and many JSON encoders write an unset field as `null`. */
export const optional = <T>(schema: z.ZodType<T>) => schema.nullish().transform((value) => value ?? undefined);

/** For a detail that the rest can do without: a value of another form counts as unset. */
export const lenient = <T>(schema: z.ZodType<T>) => schema.optional().catch(undefined);

export function unknownReading(error: unknown): QueueReading {
  return { kind: "unknown", cause: messageOf(error) };
}

/** Validates what a service answered. The error names the first field at fault and quotes no value. */
export function parseReply<T>(schema: z.ZodType<T>, reply: unknown, service: string): T {
  return validate(schema, reply, (problem) => new Error(`${service} gave an answer that cannot be read (${problem})`));
}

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
