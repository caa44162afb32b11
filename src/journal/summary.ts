import type { PoolSample, Sample } from "./history.js";

/**
 * What the charts draw: a figure of `PoolSample`, and what stands for it over a stretch of time. Peaks keep bursts,
 * and means keep totals. A new series is one line here; in samples and summaries that lack it, it is unknown.
 */
export const SERIES = {
  ready: ["ready", "peak"],
  oldestWaitMs: ["oldestWaitMs", "peak"],
  workers: ["workers", "peak"],
  meanWorkers: ["workers", "mean"],
  target: ["target", "peak"],
  publishRate: ["publishRate", "mean"],
  consumeRate: ["consumeRate", "mean"],
} as const satisfies Record<string, readonly [figure: keyof PoolSample, kept: "peak" | "mean"]>;

export type SeriesName = keyof typeof SERIES;
export const SERIES_NAMES = Object.keys(SERIES) as SeriesName[];

/** `samples` counts those in which the figure was known, so that means can be merged. */
type Figures = Partial<Record<SeriesName, readonly [value: number, samples: number]>>;

/** The samples of a stretch of time, in the room of one. */
export interface Summary {
  readonly pools: readonly (readonly [name: string, figures: Figures])[];
  /** The most workers of all pools at once. Pools peak at different times, so their peaks do not add up to it. */
  readonly peakWorkers: number;
}

export function summaryOf(sample: Sample): Summary {
  const figuresOf = (pool: PoolSample): Figures => {
    const figures: Figures = {};
    for (const name of SERIES_NAMES) {
      const value = pool[SERIES[name][0]];
      if (typeof value === "number") figures[name] = [value, 1];
    }
    return figures;
  };
  return {
    pools: sample.map((pool) => [pool.name, figuresOf(pool)]),
    peakWorkers: sample.reduce((total, pool) => total + pool.workers, 0),
  };
}

export function mergeSummaries(a: Summary | undefined, b: Summary): Summary {
  if (!a) return b;
  const pools = new Map(a.pools);
  for (const [name, figures] of b.pools) pools.set(name, mergeFigures(pools.get(name) ?? {}, figures));
  return { pools: [...pools], peakWorkers: Math.max(a.peakWorkers, b.peakWorkers) };
}

function mergeFigures(a: Figures, b: Figures): Figures {
  const merged = { ...a };
  for (const name of SERIES_NAMES) {
    const added = b[name];
    if (!added) continue;
    const [[value, weight], [before, weightBefore]] = [added, a[name] ?? [0, 0]];
    const samples = weight + weightBefore;
    const mean = (value * weight + before * weightBefore) / samples;
    merged[name] = [SERIES[name][1] === "peak" ? Math.max(value, before) : mean, samples];
  }
  return merged;
}
