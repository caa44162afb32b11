import { resolve } from "node:path";
import type { z } from "zod";
import type { PoolSpec } from "../../ports/pool-spec.js";
import * as field from "../parsing/fields.js";
import { optional } from "../parsing/fields.js";
import { TimeZone } from "../parsing/time-zone.js";
import { wholeNumber } from "../parsing/values.js";
import { type PoolFields, poolFields } from "./pool-fields.js";
import { isOpen, Schedule, type Span } from "./schedule.js";

const MAX_SCHEDULES = 50;

const schedule = field.scalar((text) => new Schedule(text)).meta({ examples: ["Mon-Fri 06:30", "30 6 * * 1-5"] });
const timezone = optional(field.scalar((name) => new TimeZone(name))).describe("A name such as Europe/Prague");

const windowSchema = field.mapping({
  open: schedule,
  close: schedule,
  timezone,
  min: poolFields.min,
  max: poolFields.max,
  weight: poolFields.weight,
});

const batchSchema = field.mapping({
  name: field.name,
  at: schedule,
  timezone,
  input: field.name.describe("The file whose lines are the batch, read when its time comes"),
  packageSize: optional(field.scalar(wholeNumber(1))).describe("Lines in a package"),
  header: optional(field.flag).describe("Repeat the first line in every package"),
  quotes: optional(field.flag).describe("With header: false makes every line feed end a record"),
});

/** The keys of `worker.yml` that depend on the calendar. */
export const scheduleFields = {
  timezone,
  windows: optional(field.list(windowSchema, MAX_SCHEDULES)).describe("Times with another min, max or weight"),
  batches: optional(field.list(batchSchema, MAX_SCHEDULES)).describe("Batches that are submitted on a schedule"),
};

type Fields = PoolFields & z.output<z.ZodObject<typeof scheduleFields>>;

export interface Window extends Span, Pick<PoolFields, "min" | "max" | "weight"> {}

export interface ScheduledBatch {
  readonly name: string;
  readonly at: Schedule;
  readonly zone: TimeZone;
  readonly input: string;
  readonly packageSize?: number | undefined;
  readonly header?: boolean | undefined;
  readonly quotes?: boolean | undefined;
}

/** For `superRefine`. */
export function checkSchedules(fields: Fields, context: z.RefinementCtx): void {
  const refuse = (path: PropertyKey[], message: string): void => context.addIssue({ code: "custom", path, message });
  const { windows = [], batches = [] } = fields;
  for (const [key, entries] of Object.entries({ windows, batches })) {
    const index = entries.findIndex((entry) => !(entry.timezone ?? fields.timezone));
    if (index >= 0) refuse([key, index], "needs a timezone, such as UTC or Europe/Prague");
  }
  for (const [index, { open, close, min, max = fields.max, weight }] of windows.entries()) {
    if (open.isWithin(close)) refuse(["windows", index], "is empty: it closes whenever it opens");
    if ((min ?? windows[index]?.max ?? weight) === undefined) refuse(["windows", index], "needs a min, max or weight");
    const least = min ?? fields.min ?? 0;
    if (max !== undefined && least > max) refuse(["windows", index], `has min ${least}, which is above max, ${max}`);
  }
  for (const [index, { name }] of batches.entries()) {
    if (batches.findIndex((other) => other.name === name) < index) refuse(["batches", index, "name"], "appears twice");
  }
}

const zoneOf = (own: TimeZone | undefined, fields: Fields): TimeZone => own ?? fields.timezone ?? new TimeZone("UTC");

export function windowsOf(fields: Fields): Window[] {
  return (fields.windows ?? []).map(({ timezone, ...window }) => ({ ...window, zone: zoneOf(timezone, fields) }));
}

export function batchesOf(fields: Fields, folder: string): ScheduledBatch[] {
  return (fields.batches ?? []).map(({ timezone, input, ...batch }) => ({
    ...batch,
    zone: zoneOf(timezone, fields),
    input: resolve(folder, input),
  }));
}

/** Where open windows disagree, the later in the file wins, and `max` wins over `min`. */
export function withOpenWindows(spec: PoolSpec, windows: readonly Window[], nowMs: number): PoolSpec {
  let { min, max, weight } = spec;
  const opened = windows.filter((window) => isOpen(window, nowMs));
  for (const window of opened) {
    min = window.min ?? min;
    max = window.max ?? max;
    weight = window.weight ?? weight;
  }
  if (opened.length === 0) return spec;
  return { ...spec, min: Math.min(min, max), max, weight, fallback: Math.min(spec.fallback, max) };
}
