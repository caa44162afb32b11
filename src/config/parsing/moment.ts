import { DateTime } from "luxon";
import { InputError } from "../../model/problems.js";
import { parseDuration } from "../../model/units.js";

const CLOCK_TIME = /^(\d\d?):([0-5]\d)$/;
const DATE_AND_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i;

function nextClockTimeMs(hour: number, minute: number, nowMs: number): number {
  const now = DateTime.fromMillis(nowMs);
  const on = (day: DateTime): number => day.set({ hour, minute }).startOf("minute").toMillis();
  return on(now) > nowMs ? on(now) : on(now.plus({ days: 1 }));
}

function momentMs(text: string, nowMs: number): number {
  const [, hour, minute] = CLOCK_TIME.exec(text) ?? [];
  if (Number(hour) < 24) return nextClockTimeMs(Number(hour), Number(minute), nowMs);
  const [, day, time = "00:00", zone = ""] = DATE_AND_TIME.exec(text) ?? [];
  if (day === undefined) return /[:/-]/.test(text) ? Number.NaN : nowMs + parseDuration(text);
  return DateTime.fromISO(`${day}T${time}${zone.toUpperCase()}`).toMillis();
}

/** A time to come: `2h` from now, the next `18:00`, or `2030-01-31 18:00`. Without an offset it is local time. */
export function parseFutureMoment(text: string, nowMs = Date.now()): number {
  const atMs = new Date(momentMs(text.trim(), nowMs)).getTime();
  if (Number.isNaN(atMs)) throw new InputError(`"${text}" is not a time such as 2h, 18:00 or 2030-01-31T18:00Z`);
  if (atMs <= nowMs) throw new InputError(`"${text}" has already passed`);
  return atMs;
}
