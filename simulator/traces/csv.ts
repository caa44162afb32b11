import { CsvError, parse } from "csv-parse/sync";
import { unknownName } from "../../src/config/parsing/nearest.js";
import { DAY_MS } from "../../src/config/parsing/time-zone.js";
import type { Mark } from "../../src/model/numerals.js";
import { InputError } from "../../src/model/problems.js";
import { parseDuration } from "../../src/model/units.js";
import { MAX_TASKS, MAX_TIME_MS, TOO_LATE, TOO_MANY_TASKS } from "../scenario/limits.js";
import { type Column, findHeader, type Header, repeatsHeader } from "./csv-header.js";
import { DateColumn } from "./dates.js";
import { NumberReader } from "./numbers.js";
import { firstDate, type Trace } from "./trace.js";

const MAX_ROW_LENGTH = 100_000;
const STOPWATCH = /^(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)$/;
/** Since 1970, this is past the year 5000. */
const BEYOND_UNIX_TIME_MS = 1e14;
/** What a spreadsheet leaves of a long number, such as a Unix time. */
const ROUNDED = /^\d(?:[.,]\d{1,5})?E\+(?:09|1\d)$/;

/** Spreadsheets count days from 1900, and these are the years 2000 to 2060. */
const isDayNumber = (value: number): boolean => value >= 36_526 && value < 58_441;

/** The first row that goes back by over half a day, if the rows are otherwise in order and all within one day. */
function rowPastMidnight(arrivalMs: readonly number[]): number | undefined {
  const fallMs = arrivalMs.map((atMs, row) => (arrivalMs[row - 1] ?? 0) - atMs);
  if (arrivalMs.some((atMs) => atMs >= DAY_MS) || fallMs.some((ms) => ms > 0 && ms <= DAY_MS / 2)) return undefined;
  const row = fallMs.findIndex((ms) => ms > 0);
  return row < 0 ? undefined : row;
}

export interface CsvOptions {
  readonly pools: readonly string[];
  /** Every task goes to this pool, and the file needs no pool column. */
  readonly pool?: string | undefined;
}

/** Reads `arrival_s,pool,duration_s` as spreadsheets and people write it. Throws an `InputError` with the line. */
export function parseCsvTrace(text: string, file: string, options: CsvOptions): Trace {
  const header = findHeader(text, file, options.pool === undefined);
  const read = (grouping: Mark | undefined): Trace => {
    const rows = new Rows(file, header, options, grouping);
    eachRow(text, file, header, (cells, line) => rows.add(cells, line));
    const thousands = rows.numbers.resolveAmbiguity(file);
    return thousands && !grouping ? read(thousands) : rows.trace();
  };
  return read(undefined);
}

function eachRow(text: string, file: string, header: Header, take: (cells: string[], line: number) => void): void {
  let lastLine = header.line;
  try {
    // The library counts a CRLF within quotes as two lines.
    parse(text.slice(header.end).replace(/\r\n?/g, "\n"), {
      delimiter: header.delimiter,
      record_delimiter: "\n",
      trim: true,
      relax_quotes: true,
      relax_column_count: true,
      max_record_size: MAX_ROW_LENGTH,
      on_record(cells, { lines }) {
        lastLine = header.line + lines;
        if (cells.some(Boolean)) take(cells, lastLine);
        return null;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const long = error.code === "CSV_MAX_RECORD_SIZE";
    const cause = long
      ? `a quote is not closed, or the row is over the limit of ${MAX_ROW_LENGTH} characters`
      : "a quote is not closed where it should be";
    throw new InputError(`${file}:${lastLine + 1}: ${cause}`);
  }
}

class Rows {
  readonly numbers: NumberReader;
  private readonly dates = new DateColumn();
  private readonly arrivalMs: number[] = [];
  private readonly durationMs: number[] = [];
  private readonly pool: string[] = [];
  private readonly lines: number[] = [];
  private readonly unitless = new Set<string>();
  private readonly poolByText: Map<string, string>;
  private mayBeTimesOfDay = true;

  constructor(
    private readonly file: string,
    private readonly header: Header,
    private readonly options: CsvOptions,
    grouping: Mark | undefined,
  ) {
    this.numbers = new NumberReader(header.delimiter === ";" ? "," : ".", grouping);
    this.poolByText = new Map(options.pools.map((name) => [name, name]));
  }

  add(cells: readonly string[], line: number): void {
    const { arrival, duration, pool, width } = this.header;
    const [first = ""] = cells;
    const isComment = first.startsWith("#") && (cells.length < width || /^#+\s/.test(first));
    if (isComment || repeatsHeader(cells, this.header)) return;
    try {
      if (this.lines.length >= MAX_TASKS) throw new InputError(`the trace ${TOO_MANY_TASKS}`);
      if (cells.slice(width).some(Boolean)) {
        throw new InputError(
          `the row has ${cells.length} values, but the header has ${width}; a decimal comma needs quotes`,
        );
      }
      this.addArrival(cell(cells, arrival), line);
      this.pool.push(this.options.pool ?? this.poolNamed(pool ? cell(cells, pool) : ""));
      const durationMs = this.timeMs(cell(cells, duration), duration, line);
      if (durationMs > MAX_TIME_MS) throw new InputError(`${duration.heading} ${TOO_LATE}`);
      this.durationMs.push(durationMs);
      this.lines.push(line);
    } catch (error) {
      throw error instanceof InputError ? new InputError(`${this.file}:${line}: ${error.message}`) : error;
    }
  }

  trace(): Trace {
    const placeOf = (row: number): string => `${this.file}:${this.lines[row]}`;
    const dated = this.dates.count > 0;
    const arrivalMs = dated ? this.dates.resolve(placeOf) : this.arrivalMs;
    const { heading, unitMs } = this.header.arrival;
    if (unitMs === undefined && arrivalMs.length > 0 && arrivalMs.every((atMs) => isDayNumber(atMs / 1000))) {
      const cause = "may be seconds or a spreadsheet's day numbers; call it arrival_s, or save it as dates";
      throw new InputError(`${placeOf(0)}: ${heading} ${cause}`);
    }
    const wrapped = this.mayBeTimesOfDay ? rowPastMidnight(arrivalMs) : undefined;
    if (wrapped !== undefined) {
      throw new InputError(`${placeOf(wrapped)}: ${heading} seems to pass midnight; add the dates, or sort the rows`);
    }
    const notes = [...this.unitless].map(
      (heading) => `${this.file}: "${heading}" names no unit, and was read as seconds`,
    );
    return {
      arrivalMs,
      durationMs: this.durationMs,
      pool: this.pool,
      firstDateMs: firstDate(arrivalMs, dated, placeOf),
      notes,
    };
  }

  private addArrival(text: string, line: number): void {
    const { arrival } = this.header;
    this.mayBeTimesOfDay &&= STOPWATCH.test(text);
    if (!this.dates.add(text)) {
      let atMs = this.timeMs(text, arrival, line);
      if (atMs > MAX_TIME_MS && ROUNDED.test(text)) {
        throw new InputError(
          `${arrival.heading} is "${text}", which has lost its last digits; save the column in full`,
        );
      }
      // A Unix time shows by its size whether it counts milliseconds, microseconds or nanoseconds.
      for (let step = 0; step < 3 && atMs >= BEYOND_UNIX_TIME_MS; step++) atMs /= 1000;
      this.arrivalMs.push(atMs);
    }
    if (this.dates.count > 0 && this.arrivalMs.length > 0) {
      throw new InputError(`${arrival.heading} mixes dates with times since the start, at "${text}"`);
    }
  }

  private timeMs(text: string, { heading, unitMs }: Column, line: number): number {
    const number = this.numbers.read(text, line);
    if (number !== undefined) {
      if (number < 0) throw new InputError(`${heading} must not be negative, but is ${text}`);
      if (unitMs === undefined) this.unitless.add(heading);
      return number * (unitMs ?? 1000);
    }
    const [, hours, minutes, seconds] = STOPWATCH.exec(text) ?? [];
    if (seconds) return ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds.replace(",", "."))) * 1000;
    try {
      return parseDuration(text);
    } catch {
      throw new InputError(`${heading} is "${text.slice(0, 80)}", which is not a time such as 12.5, 90s or 0:01:30`);
    }
  }

  private poolNamed(text: string): string {
    const known = this.poolByText.get(text);
    if (known !== undefined) return known;
    const loose = (name: string): string => name.trim().normalize().toLowerCase();
    const [match, rival] = this.options.pools.filter((name) => loose(name) === loose(text));
    if (match === undefined || rival !== undefined) throw new InputError(unknownName("pool", text, this.options.pools));
    this.poolByText.set(text, match);
    return match;
  }
}

function cell(cells: readonly string[], { index, heading }: Column): string {
  const text = cells[index]?.trim();
  if (!text) throw new InputError(`${heading} is empty`);
  return text;
}
