/** How far back bursts are remembered. */
const HISTORY_MS = 30 * 60_000;
/** Readings are joined to this length. RabbitMQ counts every five seconds, so most shorter ones would be empty. */
const SHORTEST_READING_MS = 4500;
/**
 * A short window shows a rise first, but by chance too. So each window's count is moved by this many standard
 * deviations, and the highest rate wins. The windows are longer for a pool whose tasks may wait longer.
 */
const WINDOWS = [
  { ms: 20_000, deviations: -2 },
  { ms: 60_000, deviations: -0.5 },
  { ms: 180 * 1000, deviations: 0.5 },
];
/** A reading that lies this many standard deviations above its window's median is a batch, and not part of a stream. */
const BATCH_DEVIATIONS = 4;
/** A stream has ended after a silence of this many of its usual gaps, and at least of the longest window. */
const GAPS_UNTIL_ENDED = 8;

interface Reading {
  readonly atMs: number;
  readonly elapsedMs: number;
  readonly tasks: number;
}

/** The recent arrivals of a pool with a wait target, and what they foretell. */
export class Arrivals {
  readonly #readings: Reading[] = [];

  #open = { tasks: 0, elapsedMs: 0 };

  add(tasks: number, elapsedMs: number, atMs: number): void {
    this.#open = { tasks: this.#open.tasks + tasks, elapsedMs: this.#open.elapsedMs + elapsedMs };
    if (this.#open.elapsedMs < SHORTEST_READING_MS) return;
    this.#readings.push({ atMs, ...this.#open });
    this.#open = { tasks: 0, elapsedMs: 0 };
    while ((this.#readings[0] as Reading).atMs < atMs - HISTORY_MS) this.#readings.shift();
  }

  get hasAny(): boolean {
    return this.#readings.some(({ tasks }) => tasks > 0);
  }

  /** The tasks a second that its stream may bring next. */
  rate(maxWaitMs: number): number {
    const stretch = Math.max(1, maxWaitMs / 60_000);
    const rates = WINDOWS.map(({ ms, deviations }) => streamRate(this.#last(ms * stretch), deviations));
    return Math.max(...rates, this.#trickleRate());
  }

  /**
   * The tasks that must be able to run at once to start a burst in time, where new workers come `reactionMs` after its
   * beginning. One burst may have been a batch that never comes again, so this is for the second largest.
   */
  burstTasks(maxWaitMs: number, reactionMs: number, taskTimeMs: number): number {
    const unaidedMs = reactionMs - maxWaitMs;
    if (unaidedMs <= 0) return 0;
    const readings = this.#readings;
    const needs = readings.map((_, first) => {
      let need = 0;
      let tasks = 0;
      let spanMs = 0;
      for (let at = first; at < readings.length && spanMs < unaidedMs; at++) {
        const reading = readings[at] as Reading;
        tasks += reading.tasks;
        spanMs += reading.elapsedMs;
        need = Math.max(need, tasks / Math.max(1, (spanMs + maxWaitMs) / taskTimeMs));
      }
      return need;
    });
    const largestAtMs = readings[needs.indexOf(Math.max(...needs))]?.atMs ?? 0;
    return Math.max(0, ...needs.filter((_, at) => Math.abs((readings[at] as Reading).atMs - largestAtMs) > reactionMs));
  }

  #last(ms: number): Reading[] {
    const fromMs = (this.#readings.at(-1)?.atMs ?? 0) - ms;
    return this.#readings.slice(this.#readings.findLastIndex(({ atMs }) => atMs <= fromMs) + 1);
  }

  /** Tasks that come minutes apart leave most windows empty, though their stream goes on. */
  #trickleRate(): number {
    const times = this.#readings.filter(({ tasks }) => tasks > 0).map(({ atMs }) => atMs);
    if (times.length < 2) return 0;
    const lastMs = times.at(-1) as number;
    const gapMs = (lastMs - (times[0] as number)) / (times.length - 1);
    const silenceMs = (this.#readings.at(-1) as Reading).atMs - lastMs;
    return silenceMs > GAPS_UNTIL_ENDED * gapMs ? 0 : 1000 / gapMs;
  }
}

function streamRate(readings: readonly Reading[], deviations: number): number {
  const median = readings.map(({ tasks }) => tasks).sort((a, b) => a - b)[(readings.length - 1) >> 1] ?? 0;
  const mostInAReading = median + BATCH_DEVIATIONS * Math.sqrt(median + 1);
  let tasks = 0;
  let elapsedMs = 0;
  for (const reading of readings) {
    tasks += Math.min(reading.tasks, mostInAReading);
    elapsedMs += reading.elapsedMs;
  }
  return elapsedMs === 0 ? 0 : (1000 * (tasks + deviations * Math.sqrt(tasks))) / elapsedMs;
}
