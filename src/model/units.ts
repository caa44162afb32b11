import { ambiguousMark, NUMBER } from "./numerals.js";
import { InputError } from "./problems.js";

const QUANTITY = new RegExp(String.raw`^([+-]?${NUMBER})\s*([a-z%]*)$`);
const DURATION_PART = new RegExp(String.raw`(${NUMBER})\s*([a-zµμ]+)\s*`, "gy");
const MAX_LENGTH = 100;

/** From each spelling of a unit to its size. */
const unitTable = (...rows: [number, string][]): ReadonlyMap<string, number> =>
  new Map(rows.flatMap(([size, names]) => names.split("|").map((name) => [name, size] as const)));

export const DURATION_UNITS_MS = unitTable(
  [1e-6, "ns|nanos|nanoseconds"],
  [1e-3, "us|µs|μs|micros|microseconds"],
  [1, "ms|msec|msecs|millis|millisecond|milliseconds"],
  [1000, "s|sec|secs|second|seconds"],
  [60_000, "m|min|mins|minute|minutes"],
  [3_600_000, "h|hr|hrs|hour|hours"],
  [86_400_000, "d|day|days"],
);
const MEMORY_UNITS_MB = unitTable(
  [1 / 1024, "k|kb|ki|kib"],
  [1, "|m|mb|mi|mib"],
  [1024, "g|gb|gi|gib"],
  [1024 ** 2, "t|tb|ti|tib"],
);
const CPU_UNITS_CORES = unitTable([1, "|core|cores"], [0.001, "m"]);
const NO_UNIT = unitTable([1, ""]);
const PERCENT_UNITS = unitTable([1, "|%"]);

function refuse(text: string | number, cause: string): never {
  throw new InputError(`"${String(text).trim().slice(0, MAX_LENGTH)}" ${cause}`);
}

function normalized(text: string | number): string {
  const plain = String(text).trim().toLowerCase();
  return plain.length > MAX_LENGTH ? refuse(text, "is too long") : plain;
}

function scaled(digits: string, unit: number, text: string | number): number {
  if (ambiguousMark(digits) === ",") {
    refuse(text, `is ambiguous: write ${digits.replace(",", "")} or ${digits.replace(",", ".")}`);
  }
  const value = Number(digits.replace(",", "."));
  if (Math.abs(value * unit) > Number.MAX_SAFE_INTEGER) refuse(text, "is too large");
  // Without the rounding, 1.1s would be 1100.0000000000002 ms.
  return unit === 1 ? value : Number((value * unit).toPrecision(15));
}

function quantity(text: string | number, units: ReadonlyMap<string, number>, expected: string): number {
  const [, digits, name = ""] = QUANTITY.exec(normalized(text)) ?? [];
  const unit = units.get(name);
  return digits === undefined || unit === undefined ? refuse(text, `is not ${expected}`) : scaled(digits, unit, text);
}

function notNegative(value: number, text: string | number): number {
  return value < 0 ? refuse(text, "must not be negative") : Math.abs(value);
}

/** A decimal comma is accepted, unless it could separate thousands. Like all parsers here, throws an `InputError`. */
export function parseNumber(text: string | number): number {
  return quantity(text, NO_UNIT, "a number");
}

/** `90` and `90%` are both 90. */
export function parsePercent(text: string | number): number {
  return notNegative(quantity(text, PERCENT_UNITS, "a percentage such as 90%"), text);
}

/** In MB. Every unit is a power of 1024, and a bare number is MB. */
export function parseMemory(text: string | number): number {
  return notNegative(quantity(text, MEMORY_UNITS_MB, "an amount of memory such as 512MB or 4GB"), text);
}

/** In cores. */
export function parseCpu(text: string | number): number {
  return notNegative(quantity(text, CPU_UNITS_CORES, "a number of cores such as 2, 0.5 or 500m"), text);
}

/** In ms. A bare number other than 0 is refused, unless `bareIsMs`. */
export function parseDuration(text: string | number, { bareIsMs = false } = {}): number {
  const plain = normalized(text);
  if (plain.startsWith("-")) refuse(text, "must not be negative");
  if (QUANTITY.exec(plain)?.[2] === "") {
    const value = parseNumber(text);
    return bareIsMs || value === 0 ? value : refuse(text, `needs a unit, such as ${plain}s or ${plain}m`);
  }
  // Before the T of ISO 8601, an M would be months.
  const spelled = plain.replace(/^p(?:([\d.,]+d)(?:t(?=.)|$)|t)/, "$1");
  let totalMs = 0;
  let read = 0;
  let lastUnit = Number.POSITIVE_INFINITY;
  for (const [part, digits = "", name = ""] of spelled.matchAll(DURATION_PART)) {
    const unit = DURATION_UNITS_MS.get(name);
    if (unit === undefined || unit >= lastUnit) break;
    totalMs += scaled(digits, unit, text);
    read += part.length;
    lastUnit = unit;
  }
  return read > 0 && read === spelled.length ? totalMs : refuse(text, "is not a duration such as 500ms, 5s or 1h30m");
}

/** Text that `parseDuration` reads back as exactly `ms`. */
export function exactDuration(ms: number): string {
  return ms % 1000 === 0 ? `${ms / 1000}s` : `${ms}ms`;
}
