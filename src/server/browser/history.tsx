import { useMemo, useState } from "preact/hooks";
import { SERIES, type SeriesName } from "../../journal/summary.js";
import { formatDuration } from "../../model/format.js";
import type { Charts } from "../chart-data.js";
import { type ColorOf, NEUTRAL_COLOR } from "./charts/palette.js";
import { TimeChart, type TimeChartProps } from "./charts/time-chart.js";
import { usePolled } from "./daemon.js";
import { Section } from "./section.js";

const SPANS_MS = [0.25, 1, 6, 24, 168].map((hours) => hours * 3_600_000);

type Chart = Omit<TimeChartProps, "timesS" | "axis">;

export function History({ colorOf, chosen }: { colorOf: ColorOf; chosen: string | undefined }) {
  const [spanMs, setSpanMs] = useState(15 * 60_000);
  const pauseMs = (last?: Charts): number => Math.min(60_000, Math.max(spanMs / 450, (last?.pools.length ?? 0) * 150));
  const { data } = usePolled<Charts>(`api/dashboard/charts?spanMs=${spanMs}`, pauseMs);
  const charts = useMemo(() => {
    if (!data || data.timesS.length < 2) return [];
    return chosen === undefined ? chartsOfAll(data, colorOf) : chartsOfOne(data, chosen, colorOf(chosen));
  }, [data, chosen, colorOf]);

  const tools = (
    <fieldset class="segments" aria-label="Span of the charts">
      {SPANS_MS.map((ms) => (
        <button key={ms} type="button" aria-pressed={ms === spanMs} onClick={() => setSpanMs(ms)}>
          {formatDuration(ms)}
        </button>
      ))}
    </fieldset>
  );
  return (
    <Section title="History" about={chosen} tools={tools}>
      {data && charts.length > 0 ? (
        <div class="charts">
          {charts.map((chart) => (
            <TimeChart key={chart.title} {...chart} timesS={data.timesS} axis="clock" />
          ))}
        </div>
      ) : (
        <p class="empty">
          {chosen === undefined ? "The charts begin after a few iterations." : "This pool has no history in this span."}
        </p>
      )}
    </Section>
  );
}

function noteOn(kept: "peak" | "mean", { stepMs, sampledEveryMs }: Charts): string {
  if (stepMs <= sampledEveryMs) return `sampled every ${formatDuration(sampledEveryMs)}`;
  return `${kept} of each ${formatDuration(stepMs)}`;
}

function chartsOfAll(data: Charts, colorOf: ColorOf): Chart[] {
  const byPool = (name: SeriesName) => ({
    series: data.pools.map((pool) => ({ label: pool.name, color: colorOf(pool.name), values: pool[name] })),
    note: noteOn(SERIES[name][1], data),
  });
  // Over a few seconds, the peak only traces the top of the stack.
  const peak = data.stepMs >= 60_000 ? data.peakWorkers : undefined;
  return [
    { title: "Workers", ...byPool("meanWorkers"), stacked: true, peak },
    { title: "Tasks ready", ...byPool("ready") },
    { title: "Oldest wait", ...byPool("oldestWaitMs"), unit: "ms" },
    { title: "Tasks consumed a second", ...byPool("consumeRate"), unit: "rate" },
  ];
}

function chartsOfOne(data: Charts, name: string, color: string): Chart[] {
  const pool = data.pools.find((one) => one.name === name);
  if (!pool) return [];
  type Line = readonly [label: string, series: SeriesName];
  const lines = (main: Line, ...beside: Line[]) => ({
    series: [main, ...beside].map(([label, series], index) => ({
      label,
      color: index === 0 ? color : NEUTRAL_COLOR,
      values: pool[series],
    })),
    note: noteOn(SERIES[main[1]][1], data),
  });
  return [
    { title: "Workers", ...lines(["workers", "workers"], ["target", "target"]) },
    { title: "Tasks ready", ...lines(["ready", "ready"]) },
    { title: "Oldest wait", ...lines(["oldest wait", "oldestWaitMs"]), unit: "ms" },
    {
      title: "Tasks a second",
      ...lines(["consumed", "consumeRate"], ["published", "publishRate"]),
      unit: "rate",
    },
  ];
}
