/** The largest value seen in a sliding window of time. */
export class PeakWindow {
  /** Falling values in time order: a value that a later one has matched can never be the peak again. */
  readonly #samples: { atMs: number; readonly value: number }[] = [];

  add(value: number, nowMs: number, windowMs: number): void {
    const samples = this.#samples;
    while ((samples.at(-1)?.value ?? Number.POSITIVE_INFINITY) <= value) samples.pop();
    samples.push({ atMs: nowMs, value });
    while ((samples[0]?.atMs ?? nowMs) < nowMs - windowMs) samples.shift();
  }

  get peak(): number {
    return this.#samples[0]?.value ?? 0;
  }
}

const BUCKETS = 12;
const FEWEST_BUCKETS = 3;
/** A bucket counts for at most this many times the median one. */
const BURST_FACTOR = 3;

/** The rate of a steady stream. A batch fills only a few buckets, so the median, and with it the rate, ignores it. */
export class StreamRate {
  /** A second. */
  rate = 0;
  readonly #rates: number[] = [];
  #count = 0;
  #elapsedMs = 0;

  add(count: number, elapsedMs: number, bucketMs: number): void {
    this.#count += count;
    this.#elapsedMs += elapsedMs;
    if (this.#elapsedMs < bucketMs) return;
    this.#rates.push((this.#count * 1000) / this.#elapsedMs);
    if (this.#rates.length > BUCKETS) this.#rates.shift();
    this.#count = 0;
    this.#elapsedMs = 0;
    if (this.#rates.length < FEWEST_BUCKETS) return;
    const median = this.#rates.toSorted((a, b) => a - b)[(this.#rates.length - 1) >> 1] ?? 0;
    const total = this.#rates.reduce((sum, rate) => sum + Math.min(rate, BURST_FACTOR * median), 0);
    this.rate = total / this.#rates.length;
  }
}
