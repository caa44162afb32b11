import { useMemo, useState } from "preact/hooks";
import { formatDuration } from "../../model/format.js";
import type { Charted, Charts } from "../dashboard-data.js";
import { formatCompact } from "./charts/numbers.js";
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
    const pool = data?.pools.find(({ name }) => name === chosen);
    return pool ? chartsOfOne(pool, colorOf(pool.name)) : chartsOfAll(data?.pools ?? [], colorOf);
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
      {data && data.timesS.length > 1 ? (
        <div class="charts">
          {charts.map((chart) => (
            <TimeChart key={chart.title} {...chart} timesS={data.timesS} axis="clock" />
          ))}
        </div>
      ) : (
        <p class="empty">The charts begin after a few iterations.</p>
      )}
    </Section>
  );
}

function chartsOfAll(pools: Charts["pools"], colorOf: ColorOf): Chart[] {
  const series = (figure: Charted) =>
    pools.map((pool) => ({ label: pool.name, color: colorOf(pool.name), values: pool[figure] }));
  return [
    { title: "Workers", series: series("workers"), stacked: true },
    { title: "Tasks ready", series: series("ready") },
    { title: "Tasks consumed a second", series: series("consumeRate"), format: formatCompact },
  ];
}

function chartsOfOne(pool: Charts["pools"][number], color: string): Chart[] {
  const main = (label: string, figure: Charted) => ({ label, color, values: pool[figure] });
  const beside = (label: string, figure: Charted) => ({ label, color: NEUTRAL_COLOR, values: pool[figure] });
  const rates = [main("consumed", "consumeRate"), beside("published", "publishRate")];
  return [
    { title: "Workers", series: [main("workers", "workers"), beside("target", "target")] },
    { title: "Tasks ready", series: [main("ready", "ready")] },
    { title: "Tasks a second", series: rates, format: formatCompact },
  ];
}
