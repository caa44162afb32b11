import type { StoredArrivals } from "../state/stored-state.js";

/** How far back bursts are remembered. */
const HISTORY_MS = 30 * 60_000;
/** Readings are joined to this length. RabbitMQ counts every five seconds, so most shorter ones would be empty. */
const SHORTEST_READING_MS = 4500;
/**
 * A short window shows a change first, but by chance too. So each window's count is moved by this many standard
 * deviations before it may overrule the steady one. The windows are longer for a pool whose tasks may wait longer.
 */
const STEADY = { ms: 180_000, deviations: 0.5 };
const FALL = { ms: 60_000, deviations: 3 };
const RISE = { ms: 60_000, deviations: -0.5 };
const JUMP = { ms: 15_000, deviations: -2.5 };
/** Arrivals that lie this many standard deviations above the stream are a burst. */
const BURST_DEVIATIONS = 4;
/** The rate takes about this long to show a rise, so warm workers must carry a burst for that much longer. */
const NOTICED_AFTER_MS = 20_000;
const LARGEST_OVER_SECOND = 1.5;
/** A stream has ended after a silence of this many times its longest earlier one, and at least `SHORTEST_END_MS`. */
const SILENCES_UNTIL_ENDED = 3;
const SHORTEST_END_MS = 180_000;

interface Reading {
  readonly atMs: number;
  readonly elapsedMs: number;
  readonly tasks: number;
  /** The tasks that the stream before it would have brought in that time. */
  readonly expected: number;
}

/** The recent arrivals of a pool with a wait target, and what they foretell. */
export class Arrivals {
  /** The tasks a second that its stream may bring next. */
  rate: number;
  /** Tasks came lately enough for more to be expected. */
  goesOn: boolean;

  readonly #readings: Reading[] = [];
  #open = { tasks: 0, elapsedMs: 0 };
  /** The readings are too many to store, so the last daemon's conclusions stand in for them until they are as old. */
  #inherited: StoredArrivals | undefined;
  #concluded: Omit<StoredArrivals, "rate" | "untilMs">;

  constructor(stored?: StoredArrivals) {
    this.#inherited = stored;
    this.#concluded = stored ?? { lastTaskAtMs: 0, longestGapMs: 0, burstTasks: 0 };
    this.rate = stored?.rate ?? 0;
    this.goesOn = stored !== undefined;
  }

  toStored(): StoredArrivals | undefined {
    const untilMs = this.#inherited?.untilMs ?? this.#concluded.lastTaskAtMs + HISTORY_MS;
    return this.goesOn ? { ...this.#concluded, rate: this.rate, untilMs } : undefined;
  }

  add(tasks: number, elapsedMs: number, atMs: number, maxWaitMs: number): void {
    this.#open = { tasks: this.#open.tasks + tasks, elapsedMs: this.#open.elapsedMs + elapsedMs };
    if (this.#open.elapsedMs < SHORTEST_READING_MS) return;
    this.#readings.push({ atMs, ...this.#open, expected: (this.rate * this.#open.elapsedMs) / 1000 });
    this.#open = { tasks: 0, elapsedMs: 0 };
    while ((this.#readings[0] as Reading).atMs < atMs - HISTORY_MS) this.#readings.shift();

    const times = this.#readings.filter((reading) => reading.tasks > 0).map((reading) => reading.atMs);
    const gapsMs = times.slice(1).map((timeMs, index) => timeMs - (times[index] as number));
    if (this.#inherited && atMs > this.#inherited.untilMs) this.#inherited = undefined;
    const lastTaskAtMs = times.at(-1) ?? this.#inherited?.lastTaskAtMs ?? Number.NEGATIVE_INFINITY;
    const longestGapMs = Math.max(this.#inherited?.longestGapMs ?? 0, ...gapsMs);
    this.#concluded = { ...this.#concluded, lastTaskAtMs, longestGapMs };
    this.goesOn = atMs - lastTaskAtMs <= Math.max(SHORTEST_END_MS, SILENCES_UNTIL_ENDED * longestGapMs);

    const stretch = Math.max(1, maxWaitMs / 60_000);
    const rateIn = ({ ms, deviations }: typeof FALL): number =>
      streamRate(
        this.#readings.filter((reading) => reading.atMs > atMs - ms * stretch),
        deviations,
      );
    // Tasks that come minutes apart leave most windows empty, though their stream goes on.
    const trickle = this.goesOn ? (1000 * Math.max(1, times.length)) / HISTORY_MS : 0;
    this.rate = Math.max(trickle, Math.min(rateIn(STEADY), rateIn(FALL)), rateIn(RISE), rateIn(JUMP));
  }

  /**
   * The tasks that must be able to run at once to start a burst in time, where new workers come `reactionMs` after its
   * beginning. One burst may have been a batch that never comes again, so it counts only as far as a second bears it out.
   */
  burstTasks(maxWaitMs: number, reactionMs: number, taskTimeMs: number): number {
    if (reactionMs <= maxWaitMs || !this.goesOn) return 0;
    const unaidedMs = reactionMs + NOTICED_AFTER_MS;
    const bursts = this.#readings.map(({ atMs }, first) => {
      const window = { tasks: 0, expected: 0, elapsedMs: 0 };
      let need = 0;
      for (let at = first; at < this.#readings.length && window.elapsedMs < unaidedMs; at++) {
        const reading = this.#readings[at] as Reading;
        window.tasks += reading.tasks;
        window.expected += reading.expected;
        window.elapsedMs += reading.elapsedMs;
        if (window.tasks <= mostByChance(window.expected)) continue;
        // The burst would come on top of the stream as it is now.
        const tasks = window.tasks - window.expected + (this.rate * window.elapsedMs) / 1000;
        need = Math.max(need, tasks / Math.max(1, (window.elapsedMs + maxWaitMs) / taskTimeMs));
      }
      return { atMs, need };
    });
    const [largest, ...others] = bursts.filter(({ need }) => need > 0).sort((a, b) => b.need - a.need);
    const second = others.find(({ atMs }) => Math.abs(atMs - (largest?.atMs ?? 0)) > unaidedMs);
    const seen = Math.min(largest?.need ?? 0, LARGEST_OVER_SECOND * (second?.need ?? 0));
    const burstTasks = Math.max(seen, this.#inherited?.burstTasks ?? 0);
    this.#concluded = { ...this.#concluded, burstTasks };
    return burstTasks;
  }
}

function mostByChance(expected: number): number {
  return expected + BURST_DEVIATIONS * Math.sqrt(expected + 1);
}

/** A batch fills only a few readings, so the median, and with it the rate, ignores it. */
function streamRate(readings: readonly Reading[], deviations: number): number {
  const median = readings.map(({ tasks }) => tasks).sort((a, b) => a - b)[(readings.length - 1) >> 1] ?? 0;
  let tasks = 0;
  let elapsedMs = 0;
  for (const reading of readings) {
    tasks += Math.min(reading.tasks, mostByChance(median));
    elapsedMs += reading.elapsedMs;
  }
  return (1000 * (tasks + deviations * Math.sqrt(tasks))) / elapsedMs;
}
