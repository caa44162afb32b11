import type { Action } from "../journal/decisions.js";
import type { PoolSample } from "../journal/history.js";
import type { Journal } from "../journal/journal.js";
import type { Entry } from "../journal/log.js";
import type { Resources } from "../model/resources.js";
import type { Status } from "../scaler/api.js";
import type { Monitor, ScalerView } from "./monitor.js";
import { clusterUsage, type NodeUsage } from "./node-usage.js";

const RECENT_ACTIONS = 100;
const CHART_POINTS = 300;
/** A longer silence between samples is drawn as a gap. */
const MIN_GAP_MS = 60_000;

export interface Overview {
  /** By the daemon's clock, which the page's may not match. */
  readonly nowMs: number;
  readonly intervalMs: number;
  readonly status: Status;
  readonly shapes: readonly { readonly pool: string; readonly shape: Resources }[];
  readonly nodes: readonly NodeUsage[];
  /** Newest first. */
  readonly actions: readonly Entry<Action>[];
}

export type Charted = "ready" | "workers" | "target" | "publishRate" | "consumeRate";

export interface Charts {
  readonly timesS: readonly number[];
  readonly pools: readonly ({ readonly name: string } & Readonly<Record<Charted, readonly (number | null)[]>>)[];
}

export function overview(monitor: Monitor, scaler: ScalerView): Overview {
  const snapshot = scaler.snapshot();
  const { intervalMs } = monitor.settings();
  return {
    nowMs: Date.now(),
    intervalMs,
    status: scaler.status(),
    shapes: snapshot?.pools.map(({ name, shape }) => ({ pool: name, shape })) ?? [],
    nodes: snapshot ? clusterUsage(snapshot) : [],
    actions: monitor.journal.actions.latest(RECENT_ACTIONS),
  };
}

export function charts(journal: Journal, spanMs: number, intervalMs: number): Charts {
  const nowMs = Date.now();
  const fromMs = journal.samples.firstAtMs(nowMs - spanMs) ?? nowMs;
  // A power of two, so that the same samples are chosen from one request to the next.
  const stepMs = 2 ** Math.ceil(Math.log2(Math.max(1, (nowMs - fromMs) / CHART_POINTS)));
  const gapMs = Math.max(MIN_GAP_MS, 3 * stepMs, 3 * intervalMs);
  const points: { atMs: number; pools: Map<string, PoolSample> }[] = [];
  for (const { atMs, value } of journal.samples.thinned(fromMs, stepMs)) {
    const lastMs = points.at(-1)?.atMs ?? atMs;
    if (atMs - lastMs > gapMs) points.push({ atMs: lastMs + stepMs, pools: new Map() });
    points.push({ atMs, pools: new Map(value.map((pool) => [pool.name, pool])) });
  }
  const names = new Set(points.flatMap(({ pools }) => [...pools.keys()]));
  return {
    timesS: points.map(({ atMs }) => atMs / 1000),
    pools: [...names].sort().map((name) => {
      const line = (figure: Charted) => points.map(({ pools }) => pools.get(name)?.[figure] ?? null);
      const rates = { publishRate: line("publishRate"), consumeRate: line("consumeRate") };
      return { name, ready: line("ready"), workers: line("workers"), target: line("target"), ...rates };
    }),
  };
}
