import { IANAZone } from "luxon";
import { InputError } from "../../model/problems.js";
import { unknownName } from "./nearest.js";

// A wall time is what a zone's clocks show, written as the instant at which UTC clocks show the same.

export const DAY_MS = 86_400_000;

/** No zone changes its clocks by more than this. */
const LARGEST_CHANGE_MS = 3 * 3_600_000;

export interface ClockChange {
  /** The wall times just before and just after it. */
  readonly fromWallMs: number;
  readonly toWallMs: number;
}

/** Luxon knows the offsets. This adds what a schedule needs when the clocks skip or repeat an hour. */
export class TimeZone {
  readonly #zone: IANAZone;

  /** Throws an `InputError` for a name that is not in the IANA database. */
  constructor(name: string) {
    this.#zone = IANAZone.create(name.trim());
    if (!this.#zone.isValid) {
      throw new InputError(unknownName("time zone", name, ["UTC", ...Intl.supportedValuesOf("timeZone")]));
    }
  }

  wallMs(atMs: number): number {
    return atMs + this.#offsetMs(atMs);
  }

  /** Of a wall time that occurs twice, the first. One that the clocks skip comes as they change. */
  instantMs(wallMs: number): number {
    const byOldClock = wallMs - this.#offsetMs(wallMs - DAY_MS);
    const byNewClock = wallMs - this.#offsetMs(wallMs + DAY_MS);
    if (this.wallMs(byOldClock) === wallMs) return byOldClock;
    if (this.wallMs(byNewClock) === wallMs) return byNewClock;
    return byNewClock + (this.recentChange(byOldClock)?.toWallMs ?? wallMs) - wallMs;
  }

  /** The change of the clocks in the last hours, if there was one. */
  recentChange(atMs: number): ClockChange | undefined {
    let [before, after] = [Math.floor(atMs) - LARGEST_CHANGE_MS, Math.floor(atMs)];
    const [oldOffsetMs, newOffsetMs] = [this.#offsetMs(before), this.#offsetMs(after)];
    if (oldOffsetMs === newOffsetMs) return undefined;
    while (after - before > 1) {
      const middle = Math.floor((before + after) / 2);
      if (this.#offsetMs(middle) === oldOffsetMs) before = middle;
      else after = middle;
    }
    return { fromWallMs: before + oldOffsetMs, toWallMs: after + newOffsetMs };
  }

  /** Like `wallMs`, but it stands still while the clocks repeat an hour. */
  highestWallMs(atMs: number): number {
    return Math.max(this.wallMs(atMs), this.recentChange(atMs)?.fromWallMs ?? 0);
  }

  #offsetMs(atMs: number): number {
    return this.#zone.offset(atMs) * 60_000;
  }
}
