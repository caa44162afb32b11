import { CsvError, parse } from "csv-parse/sync";
import { DAY_MS } from "../../src/config/parsing/time-zone.js";
import type { Mark } from "../../src/model/numerals.js";
import { InputError } from "../../src/model/problems.js";
import { MAX_TASKS, MAX_TIME_MS, TOO_LATE, TOO_MANY_TASKS } from "../scenario/limits.js";
import type { Column, ColumnNames } from "./csv-columns.js";
import { findHeader, type Header, repeatsHeader } from "./csv-header.js";
import { SkippedRows } from "./job-rows.js";
import { NumberReader } from "./numbers.js";
import { type NamedPool, PoolNames } from "./pool-names.js";
import { TimeReader } from "./times.js";
import { firstDate, type Trace } from "./trace.js";

const MAX_ROW_LENGTH = 100_000;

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
  /** Without them, every name in the pool column is a pool. */
  readonly pools?: readonly NamedPool[] | undefined;
  readonly columns?: ColumnNames | undefined;
  /** Every task goes to this pool, and the file needs no pool column. */
  readonly pool?: string | undefined;
}

/** Reads `arrival_s,pool,duration_s`, or a table of jobs, as people export it. Throws an `InputError` with the line. */
export function parseCsvTrace(text: string, file: string, options: CsvOptions): Trace {
  const header = findHeader(text, file, options.columns ?? {}, options.pool === undefined);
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
  private readonly times: TimeReader;
  private readonly skipped: SkippedRows;
  private readonly poolNames: PoolNames | undefined;
  /** The arrival, and the start and end if those give the length. */
  private readonly momentColumns: readonly Column[];
  private readonly durationMs: number[] = [];
  private readonly pool: string[] = [];
  private readonly lines: number[] = [];

  constructor(
    private readonly file: string,
    private readonly header: Header,
    private readonly options: CsvOptions,
    grouping: Mark | undefined,
  ) {
    const { arrival, duration, start, end } = header.columns;
    this.numbers = new NumberReader(header.delimiter === ";" ? "," : ".", grouping);
    this.times = new TimeReader(this.numbers);
    this.skipped = new SkippedRows(header.columns);
    this.poolNames = options.pools && new PoolNames(options.pools);
    this.momentColumns = !duration && start && end ? [arrival, start, end] : [arrival];
  }

  add(cells: readonly string[], line: number): void {
    const { columns, width } = this.header;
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
      if (this.skipped.skips(cells)) return;
      for (const column of this.momentColumns) this.times.addMoment(cell(cells, column), column, line);
      const name = this.options.pool ?? cell(cells, columns.pool as Column);
      this.pool.push(this.poolNames?.poolFor(name, line) ?? name);
      if (columns.duration)
        this.durationMs.push(this.times.lengthMs(cell(cells, columns.duration), columns.duration, line));
      this.lines.push(line);
    } catch (error) {
      throw error instanceof InputError ? new InputError(`${this.file}:${line}: ${error.message}`) : error;
    }
  }

  trace(): Trace {
    const { arrival, duration, start, end } = this.header.columns;
    this.poolNames?.refuseUnknown(this.file);
    const perRow = this.momentColumns.length;
    const momentsMs = this.times.momentsMs((moment) => this.placeOf(Math.floor(moment / perRow)));
    const momentMs = (row: number, column: number): number => momentsMs[row * perRow + column] as number;
    const arrivalMs = this.lines.map((_, row) => momentMs(row, 0));
    this.refuseAmbiguous(arrivalMs);
    const durationMs = duration ? this.durationMs : this.lines.map((_, row) => momentMs(row, 2) - momentMs(row, 1));
    const wrong = durationMs.findIndex((ms) => !(ms >= 0 && ms <= MAX_TIME_MS));
    if (wrong >= 0) {
      const cause = (durationMs[wrong] as number) < 0 ? `is before ${start?.heading}` : TOO_LATE;
      throw new InputError(`${this.placeOf(wrong)}: ${(duration ?? end)?.heading} ${cause}`);
    }
    const notes = [
      ...Array.from(this.times.unitless, (heading) => `"${heading}" names no unit, and was read as seconds`),
      ...(arrival.index === start?.index
        ? [`no column says when jobs arrived, so "${arrival.heading}" stands in`]
        : []),
      ...this.skipped.notes,
    ];
    return {
      arrivalMs,
      durationMs,
      pool: this.pool,
      firstDateMs: firstDate(arrivalMs, this.times.dated, (row) => this.placeOf(row)),
      notes: notes.map((note) => `${this.file}: ${note}`),
    };
  }

  private refuseAmbiguous(arrivalMs: readonly number[]): void {
    const { heading, unitMs } = this.header.columns.arrival;
    if (unitMs === undefined && arrivalMs.length > 0 && arrivalMs.every((atMs) => isDayNumber(atMs / 1000))) {
      const cause = "may be seconds or a spreadsheet's day numbers; call it arrival_s, or save it as dates";
      throw new InputError(`${this.placeOf(0)}: ${heading} ${cause}`);
    }
    const wrapped = this.times.mayBeTimesOfDay ? rowPastMidnight(arrivalMs) : undefined;
    if (wrapped !== undefined) {
      throw new InputError(
        `${this.placeOf(wrapped)}: ${heading} seems to pass midnight; add the dates, or sort the rows`,
      );
    }
  }

  private placeOf(row: number): string {
    return `${this.file}:${this.lines[row]}`;
  }
}

function cell(cells: readonly string[], { index, heading }: Column): string {
  const text = cells[index]?.trim();
  if (!text) throw new InputError(`${heading} is empty`);
  return text;
}
