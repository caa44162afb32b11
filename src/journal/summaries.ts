import type { Sample } from "./history.js";
import type { Entry, Log } from "./log.js";
import { mergeSummaries, type Summary, summaryOf } from "./summary.js";

/** A journal that has samples but no summaries yet is worked off in parts of this size, so that nothing waits long. */
const SUMMARIES_AT_ONCE = 30;

/** Its entry's time is the start of its stretch. */
export interface StoredSummary extends Summary {
  /** The last entry of the finer log that went into it. */
  readonly throughId: number;
}

export interface SummaryLog {
  readonly stepMs: number;
  readonly log: Log<StoredSummary>;
}

interface Level extends SummaryLog {
  /** The entries of the next finer log after an id. */
  readonly source: (afterId: number) => Iterable<Entry<Summary>>;
  /** The stretch that has not ended yet. */
  open: { readonly atMs: number; readonly value: StoredSummary } | undefined;
}

const startOf = (atMs: number, stepMs: number): number => Math.floor(atMs / stepMs) * stepMs;

/**
 * The history at several resolutions, each made from the next finer one. A week has over 100,000 samples, which are
 * too many to read for each chart, and picking some of them would lose the bursts in between.
 */
export class Summaries {
  readonly #samples: Log<Sample>;
  readonly #levels: readonly Level[];

  /** `logs` are in order of their steps, each a multiple of the one before. */
  constructor(samples: Log<Sample>, logs: readonly SummaryLog[]) {
    this.#samples = samples;
    this.#levels = logs.map((level, index) => ({
      ...level,
      source: (afterId) => logs[index - 1]?.log.since(0, afterId) ?? this.#summarizedSamples(0, afterId),
      open: undefined,
    }));
  }

  /** Takes in new samples. False if there are more, and it should be called again. */
  catchUp(): boolean {
    return this.#levels.map((level) => this.#extend(level)).every(Boolean);
  }

  /** When the history since `fromMs` begins. Summaries outlast the samples that they were made from. */
  firstAtMs(fromMs: number): number | undefined {
    const startsMs = this.#levels.map(({ log, stepMs }) => (log.firstAtMs(fromMs) ?? Infinity) + stepMs);
    const firstMs = Math.min(this.#samples.firstAtMs(fromMs) ?? Infinity, ...startsMs);
    return Number.isFinite(firstMs) ? firstMs : undefined;
  }

  /** One summary for each `stepMs` that has samples, by the time at which it starts. Call `catchUp` first. */
  read(fromMs: number, stepMs: number): [atMs: number, summary: Summary][] {
    const firstMs = startOf(fromMs, stepMs);
    const levels = this.#levels.filter((level) => stepMs % level.stepMs === 0);
    const stored = levels.at(-1)?.log.since(firstMs) ?? this.#summarizedSamples(firstMs);
    const steps = new Map<number, Summary>();
    for (const { atMs, value } of [...stored, ...levels.flatMap(({ open }) => open ?? [])]) {
      const startMs = startOf(atMs, stepMs);
      if (startMs >= firstMs) steps.set(startMs, mergeSummaries(steps.get(startMs), value));
    }
    return [...steps].sort(([a], [b]) => a - b);
  }

  #extend(level: Level): boolean {
    const { log, stepMs } = level;
    let written = 0;
    for (const entry of level.source((level.open ?? log.latest(1)[0])?.value.throughId ?? 0)) {
      const atMs = startOf(entry.atMs, stepMs);
      if (level.open && level.open.atMs !== atMs) {
        log.append(level.open.atMs, level.open.value);
        level.open = undefined;
        if (++written === SUMMARIES_AT_ONCE) return false;
      }
      level.open = { atMs, value: { ...mergeSummaries(level.open?.value, entry.value), throughId: entry.id } };
    }
    return true;
  }

  *#summarizedSamples(fromMs: number, afterId = 0): Generator<Entry<Summary>> {
    for (const entry of this.#samples.since(fromMs, afterId)) yield { ...entry, value: summaryOf(entry.value) };
  }
}
