import { useMemo } from "preact/hooks";
import { NodeMap } from "../../../src/server/browser/charts/node-map.js";
import { formatPercent } from "../../../src/server/browser/charts/numbers.js";
import { type ColorOf, NEUTRAL_COLOR } from "../../../src/server/browser/charts/palette.js";
import { TimeChart } from "../../../src/server/browser/charts/time-chart.js";
import { nodeUsage } from "../../../src/server/node-usage.js";
import type { ReportData, ReportRun, Sample } from "../data.js";

const MARGIN = 1.05;

/** Shared by all runs, so that their charts compare. */
export interface Scales {
  readonly maxTimeS: number;
  readonly workers: number;
  readonly ready: number;
}

interface RunProps {
  readonly run: ReportRun;
  readonly pools: ReportData["pools"];
  readonly colorOf: ColorOf;
}

export function scalesOf(runs: readonly ReportRun[]): Scales {
  const samples = runs.flatMap((run) => run.samples);
  const top = (key: "workers" | "ready"): number =>
    MARGIN * Math.max(1, ...samples.map((sample) => sample[key].reduce((a, b) => a + b, 0)));
  return {
    maxTimeS: Math.max(...runs.map((run) => run.figures.makespan)),
    workers: top("workers"),
    ready: top("ready"),
  };
}

export function RunCharts({ run: { samples }, pools, colorOf, scales }: RunProps & { readonly scales: Scales }) {
  return useMemo(() => {
    const axes = { timesS: samples.map(({ timeS }) => timeS), axis: "elapsed", rangeS: [0, scales.maxTimeS] } as const;
    const line = (label: string, color: string, pick: (sample: Sample) => number) => ({
      label,
      color,
      values: samples.map(pick),
    });
    const byPool = (key: "workers" | "ready") =>
      pools.map(({ name }, index) => line(name, colorOf(name), (sample) => sample[key][index] ?? 0));
    const utilization = [
      line("cpu at work", "#0f9d8a", ({ cpuBusy }) => cpuBusy),
      line("memory at work", "#c2569c", ({ memoryBusy }) => memoryBusy),
      line("cpu held", NEUTRAL_COLOR, ({ cpuHeld }) => cpuHeld),
    ];
    return (
      <>
        <TimeChart {...axes} title="Workers" series={byPool("workers")} stacked maxValue={scales.workers} />
        <TimeChart {...axes} title="Backlog" series={byPool("ready")} stacked maxValue={scales.ready} />
        <TimeChart {...axes} title="Utilization" series={utilization} maxValue={MARGIN} format={formatPercent} />
      </>
    );
  }, [samples, pools, colorOf, scales]);
}

export function RunNodes({ run, pools, colorOf, timeS }: RunProps & { readonly timeS: number }) {
  const frame = run.frames.findLast((one) => one.timeS <= timeS);
  const present = (frame?.nodes ?? []).flatMap(([index, ...tenants]) => {
    const node = run.nodes[index];
    return node
      ? [{ node, tenants: timeS > run.figures.makespan ? [] : tenants.flatMap((pool) => pools[pool] ?? []) }]
      : [];
  });
  const workers = present.flatMap(({ node, tenants }) =>
    tenants.map(({ name, shape }) => ({ pool: name, node: node.id, shape })),
  );
  return (
    <figure class="chart">
      <figcaption>Nodes</figcaption>
      <NodeMap
        nodes={nodeUsage(
          present.map(({ node }) => node),
          workers,
          pools,
        )}
        colorOf={colorOf}
      />
    </figure>
  );
}
