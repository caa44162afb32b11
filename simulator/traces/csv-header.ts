import { parse } from "csv-parse/sync";
import { InputError } from "../../src/model/problems.js";
import { DURATION_UNITS_MS } from "../../src/model/units.js";

const DELIMITERS = [",", ";", "\t", "|"];
const MAX_TITLE_LINES = 50;
const MAX_HEADER_LENGTH = 10_000;

/** In a heading such as `arrival_hour` or `arrival_day` the last word names a part of a date, not a unit. */
const NOT_A_UNIT = /^(m|d|days?|hour|minute|(milli)?second)$/;
const UNITS = [...DURATION_UNITS_MS.keys()].filter((name) => !NOT_A_UNIT.test(name));

/** Headers are compared without letter case, spaces or punctuation. */
const UNIT = `(?:in)?(${UNITS.join("|")})?`;
const HEADINGS = {
  arrival: new RegExp(
    `^(?:task|job)?(?:arrival|arrived|timestamp)(?:at|time|timestamp|date|datetime)?(?:utc)?${UNIT}$`,
  ),
  pool: /^(?:pool|queue)(?:name)?$/,
  duration: new RegExp(`^(?:task|job)?(?:duration|runtime)${UNIT}$`),
};

export interface Column {
  readonly index: number;
  readonly heading: string;
  /** Of a bare number. Unset where the heading names no unit. */
  readonly unitMs: number | undefined;
}

export interface Header {
  /** From 1. */
  readonly line: number;
  /** Where the next line begins in the text. */
  readonly end: number;
  readonly delimiter: string;
  readonly width: number;
  readonly arrival: Column;
  readonly duration: Column;
  readonly pool: Column | undefined;
}

function cellsOf(line: string, delimiter: string): string[] {
  try {
    return parse(line.slice(0, MAX_HEADER_LENGTH), { delimiter, trim: true, relax_quotes: true })[0] ?? [];
  } catch {
    return [];
  }
}

const plain = (heading: string): string => heading.toLowerCase().replace(/[^\p{L}\d]/gu, "");

/** Files that were joined repeat their header, not always in the same spelling. */
export function repeatsHeader(cells: readonly string[], { arrival }: Header): boolean {
  const text = cells[arrival.index] ?? "";
  return !/^\d/.test(text) && plain(text) === plain(arrival.heading);
}

function candidates(cells: readonly string[], name: keyof typeof HEADINGS): Column[] {
  const matches = cells.flatMap((heading, index) => {
    const match = HEADINGS[name].exec(plain(heading));
    return match ? [{ index, heading, unitMs: DURATION_UNITS_MS.get(match[1] ?? "") }] : [];
  });
  // Beside `arrival_s`, a column called `timestamp` is just another column.
  const exact = matches.filter(({ heading }) => plain(heading) === (name === "pool" ? name : `${name}s`));
  return exact.length > 0 ? exact : matches;
}

function refuseRivals(columns: Record<string, readonly Column[]>, place: string): void {
  for (const [name, [first, second]] of Object.entries(columns)) {
    if (second) {
      throw new InputError(
        `${place}: both "${first?.heading}" and "${second.heading}" could be the ${name}; rename one`,
      );
    }
  }
}

/** The first line that names the columns. What is above it is taken for a title. */
export function findHeader(text: string, file: string, needsPool: boolean): Header {
  const names = needsPool ? ["arrival_s", "pool", "duration_s"] : ["arrival_s", "duration_s"];
  let nearest = { line: 1, missing: names };
  let line = 0;
  for (const { 0: whole, 1: content = "", index } of text.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)) {
    if (++line > MAX_TITLE_LINES) break;
    for (const delimiter of DELIMITERS) {
      const cells = cellsOf(content, delimiter);
      const columns = {
        arrival: candidates(cells, "arrival"),
        pool: candidates(cells, "pool"),
        duration: candidates(cells, "duration"),
      };
      const [arrival, pool, duration] = [columns.arrival[0], columns.pool[0], columns.duration[0]];
      if (arrival && duration && (pool || !needsPool)) {
        refuseRivals(columns, `${file}:${line}`);
        return { line, end: index + whole.length, delimiter, width: cells.length, arrival, duration, pool };
      }
      const found: Record<string, unknown> = { arrival_s: arrival, pool, duration_s: duration };
      const missing = names.filter((name) => !found[name]);
      if (missing.length < nearest.missing.length) nearest = { line, missing };
    }
  }
  const cause =
    nearest.missing === names ? "has no header" : `the header has no column ${nearest.missing.join(" or ")}`;
  throw new InputError(`${file}:${nearest.line}: ${cause}; a trace begins with ${names.join(",")}`);
}
