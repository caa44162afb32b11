import { createTask, type ParsedFields, type ScheduledTask, validateDetailed } from "node-cron";
import { InputError } from "../../model/problems.js";
import { DAY_MS, type TimeZone } from "../parsing/time-zone.js";

/** The 29th of February may be eight years back. */
const MAX_DAYS_BACK = 8 * 366;
const HOUR_MS = 3_600_000;

/** `06:30` and `Mon-Fri 06:30` as cron expressions. */
function cronOf(text: string): string {
  const time = /(?:^|\s)(\d\d?):(\d\d)(?:\s|$)/;
  const [, hour, minute] = time.exec(text) ?? [];
  if (hour === undefined) return text.trim().replace(/\s+/g, " ");
  const days = text.replace(time, "").replace(/\s+|daily/gi, "");
  if (`${hour}:${minute}` === "24:00" && !days) return "0 0 * * *";
  return `${Number(minute)} ${Number(hour)} * * ${days || "*"}`;
}

function fieldsOf(cron: string, text: string): ParsedFields {
  // The library lists every number of a range before it looks at the range's bounds.
  const { fields, errors } = validateDetailed(cron.length > 200 || /\d{3}|\/0+\b/.test(cron) ? "" : cron);
  if (fields) return fields;
  const part = errors.find(({ field }) => field !== "expression");
  const cause = part ? ` (see its ${part.field}, ${part.value})` : "";
  throw new InputError(`"${text.slice(0, 80)}" is not a time such as "Mon-Fri 06:30", or a cron expression${cause}`);
}

/**
 * Recurring wall times. node-cron reads the expression and says which days match; its own timers are not used,
 * because they skip or miss times when the clocks change, and cannot say when a time last came.
 */
export class Schedule {
  readonly cron: string;
  readonly #fields: ParsedFields;
  readonly #days: ScheduledTask;
  /** The last day looked up, and the latest matching day before it. */
  #known = { dayMs: Number.NaN, matches: false, earlierDayMs: 0 };

  constructor(text: string) {
    this.cron = cronOf(text);
    this.#fields = fieldsOf(this.cron, text);
    const { dayOfMonth, month, dayOfWeek } = this.#fields;
    this.#days = createTask(`0 0 ${dayOfMonth} ${month} ${dayOfWeek}`, () => {}, { timezone: "UTC" });
    // Takes it out of the library's registry; it still matches dates.
    void this.#days.destroy();
  }

  /** Such a schedule means an interval, which runs on through a change of the clocks. */
  get isHourly(): boolean {
    return new Set(this.#fields.hour).size === 24;
  }

  isWithin(other: Schedule): boolean {
    return (Object.keys(this.#fields) as (keyof ParsedFields)[]).every((name) => {
      const theirs: readonly unknown[] = other.#fields[name];
      return this.#fields[name].every((value) => theirs.includes(value));
    });
  }

  /** Its latest wall time at or before `wallMs`, or `-Infinity`. */
  lastWallMs(wallMs: number): number {
    const dayMs = Math.floor(wallMs / DAY_MS) * DAY_MS;
    if (this.#known.dayMs !== dayMs) {
      this.#known = { dayMs, matches: this.#matchesDay(dayMs), earlierDayMs: this.#matchingDayBefore(dayMs) };
    }
    const today = this.#known.matches ? this.#lastTimeOfDayMs(wallMs - dayMs) : Number.NEGATIVE_INFINITY;
    return Math.max(dayMs + today, this.#known.earlierDayMs + this.#lastTimeOfDayMs(DAY_MS));
  }

  /** When it last came. Each of its times gives one value, from the moment it has come, whatever the clocks do. */
  lastInstantMs(zone: TimeZone, nowMs: number): number {
    const wallMs = this.isHourly ? zone.wallMs(nowMs) : zone.highestWallMs(nowMs);
    const lastMs = this.lastWallMs(wallMs);
    if (this.isHourly && wallMs - lastMs < HOUR_MS) return nowMs - (wallMs - lastMs);
    return Number.isFinite(lastMs) ? zone.instantMs(lastMs) : lastMs;
  }

  #matchesDay(dayMs: number): boolean {
    const day = new Date(dayMs);
    return this.#fields.month.includes(day.getUTCMonth() + 1) && this.#days.match(day);
  }

  #matchingDayBefore(dayMs: number): number {
    for (let back = 1; back <= MAX_DAYS_BACK; back++) {
      if (this.#matchesDay(dayMs - back * DAY_MS)) return dayMs - back * DAY_MS;
    }
    return Number.NEGATIVE_INFINITY;
  }

  #lastTimeOfDayMs(limitMs: number): number {
    const { hour, minute, second } = this.#fields;
    const minutesMs = hour.flatMap((h) => minute.map((m) => h * HOUR_MS + m * 60_000));
    const firstSecondMs = Math.min(...second) * 1000;
    const minuteMs = Math.max(...minutesMs.filter((ms) => ms + firstSecondMs <= limitMs));
    return Math.max(...second.map((s) => minuteMs + s * 1000).filter((ms) => ms <= limitMs));
  }
}

export interface Span {
  readonly open: Schedule;
  readonly close: Schedule;
  readonly zone: TimeZone;
}

/** A span is open when it has opened since it last closed, so no memory is needed and a restart changes nothing. */
export function isOpen({ open, close, zone }: Span, nowMs: number): boolean {
  const isOpenAt = (wallMs: number): boolean => open.lastWallMs(wallMs) > close.lastWallMs(wallMs);
  if (open.isHourly && close.isHourly) return isOpenAt(zone.wallMs(nowMs));
  if (isOpenAt(zone.highestWallMs(nowMs))) return true;

  // A span that lies wholly in the hour that the clocks skip takes place in the hour after.
  const change = zone.recentChange(nowMs);
  if (!change || change.toWallMs < change.fromWallMs) return false;
  const oldWallMs = zone.wallMs(nowMs) - (change.toWallMs - change.fromWallMs - 1);
  const openedInGap = oldWallMs < change.toWallMs && open.lastWallMs(oldWallMs) > change.fromWallMs;
  return openedInGap && isOpenAt(oldWallMs) && !isOpenAt(change.toWallMs);
}
