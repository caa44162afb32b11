/** As seconds this is in the year 5138, and as milliseconds in 1973. */
const MOST_EPOCH_SECONDS = 1e11;
/** In 2001. An earlier stamp is some other number, such as an id that the producer chose. */
const EARLIEST_STAMP_MS = 1e12;

/** Producers stamp messages in seconds or in milliseconds. */
export function epochMs(stamp: number): number {
  return stamp < MOST_EPOCH_SECONDS ? stamp * 1000 : stamp;
}

/** The age of the earliest of the times that are known. They are by another clock, which may be ahead. */
export function ageMs(timesMs: readonly (number | null | undefined)[], nowMs: number): number | undefined {
  const known = timesMs.filter((timeMs): timeMs is number => (timeMs ?? 0) >= EARLIEST_STAMP_MS);
  return known.length > 0 ? Math.max(0, Math.round(nowMs - Math.min(...known))) : undefined;
}
