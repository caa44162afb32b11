import { z } from "zod";
import type { HttpClient } from "../../http/client.js";
import { validate } from "../../model/validation.js";

/** Marathon and Mesos leave a field out, or send `null`, where there is nothing to say. */
export const listOf = <T extends z.ZodType>(item: T) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

export const amount = z
  .number()
  .nonnegative()
  .nullish()
  .transform((value) => value ?? 0);

export function parseReply<T extends z.ZodType>(schema: T, body: unknown, from: HttpClient, what: string): z.output<T> {
  return validate(schema, body, (problem) => new Error(`${from.label} sent no list of ${what} (${problem})`));
}

/** A fault domain, as the name of its region. */
export const domainSchema = z
  .object({ fault_domain: z.object({ region: z.object({ name: z.string() }) }).nullish() })
  .nullish()
  .transform((domain) => domain?.fault_domain?.region.name);
