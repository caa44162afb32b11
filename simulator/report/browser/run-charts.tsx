import { useMemo } from "preact/hooks";
import { counted, formatDuration } from "../../../src/model/format.js";
import { type ColorOf, NEUTRAL_COLOR } from "../../../src/server/browser/charts/palette.js";
import { type Range, TimeChart } from "../../../src/server/browser/charts/time-chart.js";
import type { Line, PoolLines, ReportRun } from "../data.js";
import type { Picked } from "./pool-picker.js";

const MARGIN = 1.05;

/** What the reader has chosen to see. */
export interface View {
  readonly picked: Picked;
  readonly onlyPicked: boolean;
  readonly rangeS: Range;
  readonly colorOf: ColorOf;
}

/** Shared by all runs, so that their charts compare. */
export interface Scales {
  readonly workers: number;
  readonly ready: number;
}

const added = (lines: readonly Line[]): Line =>
  (lines[0] ?? []).map((_, step) => lines.reduce((total, line) => total + (line[step] ?? 0), 0));

function linesOf({ pools, timeline }: ReportRun, { picked, onlyPicked, colorOf }: View) {
  const all = pools.map(({ name }, index) => ({ name, ...(timeline.pools[index] as PoolLines) }));
  const series = (key: keyof PoolLines) =>
    all
      .filter(({ name }) => picked.includes(name))
      .map((pool) => ({ label: pool.name, color: colorOf(pool.name), values: pool[key] }));
  const others = onlyPicked ? [] : all.filter(({ name }) => !picked.includes(name));
  const [workers, ready] = [series("meanWorkers"), series("peakReady")];
  if (others.length > 0) {
    const values = added(others.map((pool) => pool.meanWorkers));
    workers.push({ label: counted(others.length, "other"), color: NEUTRAL_COLOR, values });
    ready.push({ label: "all pools", color: NEUTRAL_COLOR, values: timeline.peakReady });
  }
  return { workers, ready, peak: onlyPicked ? undefined : timeline.peakWorkers };
}

export function scalesOf(runs: readonly ReportRun[], view: View): Scales {
  const [fromS, untilS] = view.rangeS;
  const tops = runs.map((run) => {
    const { workers, ready, peak } = linesOf(run, view);
    const { stepS } = run.timeline;
    const top = (line: Line): number =>
      Math.max(1, ...line.slice(Math.floor(fromS / stepS), Math.ceil(untilS / stepS) + 1));
    return {
      workers: top(peak ?? added(workers.map(({ values }) => values))),
      ready: Math.max(1, ...ready.map(({ values }) => top(values))),
    };
  });
  const highest = (key: keyof Scales): number => MARGIN * Math.max(...tops.map((one) => one[key]));
  return { workers: highest("workers"), ready: highest("ready") };
}

interface RunChartsProps {
  readonly run: ReportRun;
  readonly view: View;
  readonly scales: Scales;
  readonly onZoom: (rangeS: Range) => void;
}

export function RunCharts({ run, view, scales, onZoom }: RunChartsProps) {
  return useMemo(() => {
    const { stepS, peakWorkers, cpuBusy, memoryBusy, cpuHeld } = run.timeline;
    const axes = {
      timesS: peakWorkers.map((_, step) => step * stepS),
      axis: "elapsed",
      rangeS: view.rangeS,
      onZoom,
    } as const;
    const [mean, peakOfEach] = ["mean", "peak"].map((kept) => `${kept} of each ${formatDuration(stepS * 1000)}`);
    const { workers, ready, peak } = linesOf(run, view);
    const utilization = [
      { label: "cpu at work", color: "#0f9d8a", values: cpuBusy },
      { label: "memory at work", color: "#c2569c", values: memoryBusy },
      { label: "cpu held", color: NEUTRAL_COLOR, values: cpuHeld },
    ];
    return (
      <>
        <TimeChart
          {...axes}
          title="Workers"
          note={mean}
          series={workers}
          peak={peak}
          stacked
          maxValue={scales.workers}
        />
        <TimeChart {...axes} title="Backlog" note={peakOfEach} series={ready} maxValue={scales.ready} />
        <TimeChart {...axes} title="Utilization" note={mean} series={utilization} maxValue={MARGIN} unit="fraction" />
      </>
    );
  }, [run, view, scales]);
}
