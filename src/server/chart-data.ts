import { setImmediate } from "node:timers/promises";
import { sampleEveryMs } from "../journal/history.js";
import type { Summaries } from "../journal/summaries.js";
import { SERIES_NAMES, type SeriesName, type Summary } from "../journal/summary.js";

const MAX_POINTS = 360;
const STEPS_MS = [1, 2, 5, 10, 60, 120, 300, 600, 1800].map((seconds) => seconds * 1000);
/** A longer silence between samples is drawn as a gap. */
const MIN_GAP_MS = 60_000;

/** One value for each time; `null` where it is unknown. */
type Line = readonly (number | null)[];

export interface Charts {
  /** The time that each point stands for, from its own on. */
  readonly stepMs: number;
  /** The time between the latest samples. Where it is no shorter than a step, a point is one sample. */
  readonly sampledEveryMs: number;
  readonly timesS: readonly number[];
  readonly peakWorkers: Line;
  readonly pools: readonly ({ readonly name: string } & Readonly<Record<SeriesName, Line>>)[];
}

export async function charts(summaries: Summaries, spanMs: number, intervalMs: number): Promise<Charts> {
  while (!summaries.catchUp()) await setImmediate();
  const nowMs = Date.now();
  const coveredMs = nowMs - (summaries.firstAtMs(nowMs - spanMs) ?? nowMs);
  const stepMs = STEPS_MS.find((ms) => coveredMs / ms <= MAX_POINTS) ?? Math.max(...STEPS_MS);
  const points: [atMs: number, summary: Summary | undefined][] = [];
  let sampledEveryMs = intervalMs;
  for (const [atMs, summary] of summaries.read(nowMs - spanMs, stepMs)) {
    // The clock has been set back since.
    if (atMs > nowMs) break;
    const lastMs = points.at(-1)?.[0] ?? atMs;
    // Samples are taken by iterations.
    sampledEveryMs = intervalMs * Math.ceil(sampleEveryMs(summary.pools.length) / intervalMs);
    if (atMs - lastMs > stepMs + Math.max(MIN_GAP_MS, 3 * sampledEveryMs)) points.push([lastMs + stepMs, undefined]);
    points.push([atMs, summary]);
  }
  const byPool = points.map(([, summary]) => new Map(summary?.pools));
  const line = (pool: string, series: SeriesName): Line =>
    byPool.map((pools) => rounded(pools.get(pool)?.[series]?.[0]));
  return {
    stepMs,
    sampledEveryMs,
    timesS: points.map(([atMs]) => atMs / 1000),
    peakWorkers: points.map(([, summary]) => summary?.peakWorkers ?? null),
    pools: [...new Set(byPool.flatMap((pools) => [...pools.keys()]))].sort().map((name) => ({
      name,
      ...(Object.fromEntries(SERIES_NAMES.map((series) => [series, line(name, series)])) as Record<SeriesName, Line>),
    })),
  };
}

function rounded(value: number | undefined): number | null {
  return value === undefined ? null : Number.isInteger(value) ? value : Number(value.toPrecision(4));
}
