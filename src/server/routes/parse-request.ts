import type { z } from "zod";
import { InputError } from "../../model/problems.js";
import { validate } from "../../model/validation.js";

/** A body, query or headers that do not fit the schema are answered with a 400. */
export function parsed<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  return validate(schema, value, (problem) => new InputError(problem), "the request");
}
