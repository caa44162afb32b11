import { DateTime } from "luxon";
import { InputError } from "../../src/model/problems.js";

const MAX_LENGTH = 60;
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

const DATE = String.raw`(?:[a-z]{3,9},? )??(\d{1,4}|[a-z]{3,9})([-/. ]) ?(\d{1,2}|[a-z]{3,9})[-/.,]? ?(?<!\d)(\d{1,4})`;
const TIME = String.raw`(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)? ?(?:(?:utc|gmt)(?=[+-]))?(z|utc|gmt|[+-]\d\d(?::?\d\d)?)?`;
/** `20260131T093000Z`. Even without the T it is no Unix time, which would be in the 1970s or the 2600s. */
const COMPACT = /^(20\d\d)(\d\d)(\d\d)[t_ -]?(\d\d)(\d\d)(\d\d(?:[.,]\d+)?)?(?=$|[z+-])/;
const TIMESTAMP = new RegExp(`^${DATE}(?:(?:t|,? )${TIME})?$`);

/** Milliseconds since 1970, read both ways that `01/02/2026` can be. A reading that gives no real date is `NaN`. */
interface Timestamp {
  readonly dayFirstMs: number;
  readonly monthFirstMs: number;
  /** Without a zone it is read as UTC. */
  readonly zoned: boolean;
}

/** A column of dates. Only the whole of it can say whether `01/02/2026` is in January or in February. */
export class DateColumn {
  private readonly dayFirstMs: number[] = [];
  private readonly monthFirstMs: number[] = [];
  private zoned: boolean | undefined;

  get count(): number {
    return this.dayFirstMs.length;
  }

  /** False if the text is no date. */
  add(text: string): boolean {
    const stamp = text.length >= 6 && text.length <= MAX_LENGTH ? parseTimestamp(text) : undefined;
    if (!stamp) return false;
    this.zoned ??= stamp.zoned;
    if (stamp.zoned !== this.zoned)
      throw new InputError(`of "${text}" and the dates above it, only some name a time zone`);
    this.dayFirstMs.push(stamp.dayFirstMs);
    this.monthFirstMs.push(stamp.monthFirstMs);
    return true;
  }

  resolve(placeOf: (row: number) => string): number[] {
    const { dayFirstMs, monthFirstMs } = this;
    const [notDayFirst, notMonthFirst] = [dayFirstMs.findIndex(Number.isNaN), monthFirstMs.findIndex(Number.isNaN)];
    if (notDayFirst < 0 !== notMonthFirst < 0) return notDayFirst < 0 ? dayFirstMs : monthFirstMs;
    const gapMs = (row: number): number => (dayFirstMs[row] ?? 0) - (monthFirstMs[row] ?? 0);
    const row =
      notDayFirst < 0 ? dayFirstMs.findIndex((_, at) => gapMs(at) !== gapMs(0)) : Math.max(notDayFirst, notMonthFirst);
    if (row < 0) return dayFirstMs;
    throw new InputError(
      `${placeOf(row)}: it is ambiguous whether the day or the month comes first; write dates as 2026-01-31`,
    );
  }
}

/** `2026-01-31T09:30:00Z`, `2026/01/31 09:30`, `31.01.2026 09:30:00,5`, `1/31/26 9:30 AM`, `31 Jan 2026 09:30`. */
function parseTimestamp(text: string): Timestamp | undefined {
  const spelled = text
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(COMPACT, (_, y, m, d, hh, mm, ss = "00") => `${y}-${m}-${d}t${hh}:${mm}:${ss}`);
  const match = TIMESTAMP.exec(spelled);
  if (!match) return undefined;
  const [, first = "", separator, second = "", third = "", hours, minutes, seconds, half, zone] = match;
  const timeMs = timeOfDayMs(Number(hours ?? 0), Number(minutes ?? 0), Number(seconds?.replace(",", ".") ?? 0), half);
  const at = (year: string, month: string, day: string): number => dateMs(year, month, day) + timeMs - offsetMs(zone);
  const zoned = zone !== undefined;
  const only = (ms: number): Timestamp => ({ dayFirstMs: ms, monthFirstMs: ms, zoned });
  const stamp = /^\d{4}$/.test(first)
    ? only(at(first, second, third))
    : /\D/.test(first)
      ? only(at(third, first, second))
      : /\D/.test(second) || separator === "."
        ? only(at(third, second, first))
        : { dayFirstMs: at(third, second, first), monthFirstMs: at(third, first, second), zoned };
  return Number.isNaN(stamp.dayFirstMs) && Number.isNaN(stamp.monthFirstMs) ? undefined : stamp;
}

/** Rows come in runs of one day, and a trace has millions, so the calendar is asked only when the day changes. */
const recentDaysMs = new Map<string, number>();
const MAX_RECENT_DAYS = 1000;

function dateMs(year: string, month: string, day: string): number {
  const key = `${year} ${month} ${day}`;
  const known = recentDaysMs.get(key);
  if (known !== undefined) return known;
  const fullYear = Number(year) + (year.length === 2 ? 2000 : 0);
  const monthNumber = /\D/.test(month) ? MONTHS.indexOf(month.slice(0, 3)) + 1 : Number(month);
  const isSpelledRight = year.length % 2 === 0 && /^\d+$/.test(day);
  const ms = isSpelledRight ? DateTime.utc(fullYear, monthNumber, Number(day)).toMillis() : Number.NaN;
  if (recentDaysMs.size >= MAX_RECENT_DAYS) recentDaysMs.clear();
  recentDaysMs.set(key, ms);
  return ms;
}

function timeOfDayMs(hours: number, minutes: number, seconds: number, half: string | undefined): number {
  if (hours > (half ? 12 : 23) || minutes > 59 || seconds >= 61) return Number.NaN;
  const hoursOfDay = half ? (hours % 12) + (half === "pm" ? 12 : 0) : hours;
  return Math.round(((hoursOfDay * 60 + minutes) * 60 + seconds) * 1000);
}

function offsetMs(zone = "z"): number {
  const [, sign, hours, minutes] = /^([+-])(\d\d):?(\d\d)?$/.exec(zone) ?? [];
  return sign ? Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes ?? 0)) * 60_000 : 0;
}
