import { z } from "zod";
import { InputError } from "../../model/problems.js";
import { parseCpu, parseDuration, parseMemory, parseNumber } from "../../model/units.js";
import { unknownName } from "./nearest.js";
import { between, oneOf, type Parser, parseBoolean, parseName, parseText, positive, wholeNumber } from "./values.js";

const missingOr = (message: string) => (issue: { readonly input?: unknown }) => {
  if (issue.input === undefined) return "is missing";
  return issue.input === null ? "has no value" : message;
};

const isMapping = (input: unknown): input is object =>
  typeof input === "object" && input !== null && !Array.isArray(input);

/** For `superRefine`: runs even when some values are wrong, so that all problems are listed at once. */
export const despiteWrongValues = { when: ({ value }: { readonly value: unknown }) => isMapping(value) };

const single = z.union([z.string(), z.number(), z.boolean()], {
  error: missingOr("must be a single value, not a list or a mapping"),
});

/** A single value, read from its text whether it was written as a string or a number. */
export function scalar<T>(parse: Parser<T>) {
  return single.transform((value, context) => {
    try {
      return parse(String(value));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      context.addIssue({ code: "custom", message: error.message });
      return z.NEVER;
    }
  });
}

/** A key that is left empty counts as absent. */
export function optional<T extends z.ZodType>(field: T) {
  return field
    .nullable()
    .transform((value) => value ?? undefined)
    .optional();
}

/** Refuses unknown keys, one line for each, and names the nearest valid one. */
export function mapping<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? issue.keys.map((key) => unknownName("key", key.replaceAll("\n", " "), Object.keys(shape))).join("\n")
        : missingOr("must be a mapping of keys to values")(issue),
  });
}

export function list<T extends z.ZodType>(item: T, limit: number) {
  const refuseLong = (input: unknown, context: z.RefinementCtx): unknown => {
    if (Array.isArray(input) && input.length > limit) context.addIssue(`has more than the limit of ${limit} entries`);
    return input;
  };
  return z.preprocess(refuseLong, z.array(item, { error: missingOr("must be a list") }));
}

/** A mapping whose keys are the user's own names. Unlike `z.record`, it keeps one called `__proto__`. */
export function named<T extends z.ZodType>(value: T, limit: number) {
  return z.preprocess(
    (input) => (isMapping(input) ? new Map(Object.entries(input)) : input),
    z
      .map(z.string(), value, { error: missingOr("must be a mapping of names to values") })
      .max(limit, `has more than the limit of ${limit} entries`),
  );
}

export const choice = <const T extends string>(choices: readonly T[]) =>
  scalar(oneOf(choices)).meta({ examples: [...choices] });

export const text = scalar(parseText);
export const name = scalar(parseName);
export const flag = scalar(parseBoolean).meta({ examples: [true, false] });
export const count = scalar(wholeNumber(0));
export const amount = scalar(between(0, Number.MAX_SAFE_INTEGER));
export const positiveAmount = scalar(positive(parseNumber));
/** In ms. */
export const duration = scalar(parseDuration);
/** In cores. */
export const cpu = scalar(parseCpu);
/** In MB. */
export const memory = scalar(parseMemory);
/** Labels, variables or settings. */
export const textByName = named(text, 1000).transform((entries) => Object.fromEntries(entries));

/** The `version` of a file that we also write. */
export const formatVersion = (known: number) =>
  count.refine((version) => version <= known, "is newer than this Poolwright can read");
