import { InputError } from "../../src/model/problems.js";
import { parseDuration } from "../../src/model/units.js";
import { MAX_TIME_MS } from "../scenario/limits.js";
import type { Column } from "./csv-columns.js";
import { DateColumn } from "./dates.js";
import type { NumberReader } from "./numbers.js";

/** `0:01:30`, with days as Slurm (`1-00:10:00`), PostgreSQL and pandas (`1 day 00:10:00`) write them. */
const STOPWATCH = /^(?:(\d+)(?:-| days?,? ))?(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)$/;
/** Since 1970, this is past the year 5000. */
const BEYOND_UNIX_TIME_MS = 1e14;
/** What a spreadsheet leaves of a long number, such as a Unix time. */
const ROUNDED = /^\d(?:[.,]\d{1,5})?E\+(?:09|1\d)$/;

/** Reads the times of one file. Its moments are gathered first, since only all of them say how dates are meant. */
export class TimeReader {
  /** The headings whose bare numbers were taken for seconds. */
  readonly unitless = new Set<string>();
  mayBeTimesOfDay = true;
  private readonly dates = new DateColumn();
  private readonly offsetsMs: number[] = [];

  constructor(private readonly numbers: NumberReader) {}

  get dated(): boolean {
    return this.dates.count > 0;
  }

  addMoment(text: string, column: Column, line: number): void {
    this.mayBeTimesOfDay &&= STOPWATCH.test(text);
    if (!this.dates.add(text)) {
      let atMs = this.lengthMs(text, column, line);
      if (atMs > MAX_TIME_MS && ROUNDED.test(text)) {
        throw new InputError(`${column.heading} is "${text}", which has lost its last digits; save the column in full`);
      }
      // A Unix time shows by its size whether it counts milliseconds, microseconds or nanoseconds.
      for (let step = 0; step < 3 && atMs >= BEYOND_UNIX_TIME_MS; step++) atMs /= 1000;
      this.offsetsMs.push(atMs);
    }
    if (this.dated && this.offsetsMs.length > 0) {
      throw new InputError(`${column.heading} mixes dates with times since the start, at "${text}"`);
    }
  }

  /** In the order in which they were added. */
  momentsMs(placeOf: (moment: number) => string): number[] {
    return this.dated ? this.dates.resolve(placeOf) : this.offsetsMs;
  }

  lengthMs(text: string, { heading, unitMs }: Column, line: number): number {
    const number = this.numbers.read(text, line);
    if (number !== undefined) {
      if (number < 0) throw new InputError(`${heading} must not be negative, but is ${text}`);
      if (unitMs === undefined) this.unitless.add(heading);
      return number * (unitMs ?? 1000);
    }
    const [, days = 0, hours, minutes, seconds] = STOPWATCH.exec(text) ?? [];
    if (seconds) {
      const wholeMinutes = (Number(days) * 24 + Number(hours)) * 60 + Number(minutes);
      return (wholeMinutes * 60 + Number(seconds.replace(",", "."))) * 1000;
    }
    try {
      return parseDuration(text);
    } catch {
      throw new InputError(`${heading} is "${text.slice(0, 80)}", which is not a time such as 12.5, 90s or 0:01:30`);
    }
  }
}
