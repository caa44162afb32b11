import { InputError } from "../../src/model/problems.js";
import { MAX_TIME_MS, TOO_LATE } from "../scenario/limits.js";

/** No run is this long, so a larger number of seconds counts from 1970. */
const EARLIEST_DATE_MS = Date.UTC(1980, 0);

/** The tasks of one file, in the order of its rows. */
export interface Trace {
  readonly arrivalMs: readonly number[];
  readonly durationMs: readonly number[];
  readonly pool: readonly string[];
  /** The first arrival, if arrivals are dates rather than times since the start. */
  readonly firstDateMs: number | undefined;
  readonly notes: readonly string[];
}

/** The first arrival if they are dates. Refuses arrivals that span more than the limit. */
export function firstDate(
  arrivalMs: readonly number[],
  dated: boolean,
  placeOf: (row: number) => string,
): number | undefined {
  const firstMs = arrivalMs.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY);
  const originMs = arrivalMs.length > 0 && (dated || firstMs >= EARLIEST_DATE_MS) ? firstMs : undefined;
  const late = arrivalMs.findIndex((atMs) => !Number.isFinite(atMs) || atMs - (originMs ?? 0) > MAX_TIME_MS);
  if (late >= 0) throw new InputError(`${placeOf(late)}: the arrival ${TOO_LATE} from the start`);
  return originMs;
}
