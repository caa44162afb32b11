import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { formatDay, formatTimeOfDay } from "../../../model/clock-text.js";
import { formatDuration } from "../../../model/format.js";
import { Name } from "./name.js";
import { formatCompact, formatPercent } from "./numbers.js";
import { NEUTRAL_COLOR } from "./palette.js";

const MAX_SERIES = 8;
const HEIGHT_PX = 170;
const FONT = "11px system-ui, sans-serif";
const ELAPSED_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 43_200];
const DAY_STEPS_S = [1, 2, 5, 10, 30, 100, 365].map((days) => days * 86_400);
const WHOLE_STEPS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power));
/** An axis has this much room beside its longest label. */
const AXIS_GAP_PX = 14;
const MIN_AXIS_PX = 44;

/** How values are written, and the steps between an axis's labels, where not every decimal one will do. */
const UNITS = {
  count: { format: formatCompact, steps: WHOLE_STEPS },
  rate: { format: formatCompact, steps: undefined },
  fraction: { format: formatPercent, steps: undefined },
  ms: {
    format: (ms: number): string => (ms === 0 ? "0" : formatDuration(ms)),
    steps: [...WHOLE_STEPS.filter((ms) => ms < 1000), ...[...ELAPSED_STEPS_S, ...DAY_STEPS_S].map((s) => 1000 * s)],
  },
};

export type Range = readonly [from: number, until: number];

export interface Series {
  readonly label: string;
  readonly color: string;
  /** One for each time; `null` leaves a gap. */
  readonly values: readonly (number | null)[];
}

export interface TimeChartProps {
  readonly title: string;
  /** Seconds since 1970 on a `clock` axis; since the start of a run on an `elapsed` one. */
  readonly timesS: readonly number[];
  readonly axis: "clock" | "elapsed";
  /** Past eight, the smallest are left out, or in a stack added up as one. */
  readonly series: readonly Series[];
  readonly stacked?: boolean | undefined;
  /** A line over a stack of means: the most that they added up to at any moment. */
  readonly peak?: Series["values"] | undefined;
  /** What a point stands for. */
  readonly note?: string | undefined;
  /** Lets the pointer drag over a stretch of time. */
  readonly onZoom?: ((rangeS: Range) => void) | undefined;
  /** Fix the axes' ends, so that charts side by side compare. */
  readonly rangeS?: Range | undefined;
  readonly maxValue?: number | undefined;
  /** What the values are. The default is counts. */
  readonly unit?: keyof typeof UNITS | undefined;
}

/** A chart whose legend reads out the values under the pointer or the arrow keys. */
export function TimeChart(props: TimeChartProps) {
  const { title, timesS, axis, stacked, peak, note, rangeS, maxValue, unit = "count" } = props;
  const { format } = UNITS[unit];
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [cursor, setCursor] = useState<number | null>(null);
  const series = useMemo(() => largest(props.series, stacked), [props.series, stacked]);
  const data = useMemo(() => columns(timesS, series, stacked, peak), [timesS, series, stacked, peak]);
  const appearance = JSON.stringify([series.map(({ color }) => color), axis, stacked, !peak, rangeS, maxValue]);

  useEffect(() => {
    const element = host.current;
    if (!element) return;
    const chart = new uPlot(options({ ...props, series }, element, setCursor), data, element);
    const resized = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT_PX }));
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    const repaint = (): void => chart.redraw(false);
    resized.observe(element);
    scheme.addEventListener("change", repaint);
    plot.current = chart;
    return () => {
      resized.disconnect();
      scheme.removeEventListener("change", repaint);
      chart.destroy();
    };
  }, [appearance]);
  useEffect(() => plot.current?.setData(data), [data]);

  const last = timesS.length - 1;
  const index = Math.min(cursor ?? last, last);
  const timeS = timesS[index];
  const when = timeS === undefined ? "" : formatTime(timeS, axis);
  const kept = series.length > 0 ? `largest ${series.length} of ${props.series.length}` : "none above 0";
  const omission = !stacked && series.length < props.series.length && kept;
  const step = (event: KeyboardEvent): void => {
    const to = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: last }[event.key];
    const toS = to === undefined ? undefined : timesS[to];
    if (toS === undefined) return;
    event.preventDefault();
    plot.current?.setCursor({ left: plot.current.valToPos(toS, "x"), top: 0 });
  };
  const lines = peak ? [...series, { label: "peak", color: "var(--muted)", values: peak }] : series;
  const readout = lines.map(({ label, color, values }) => {
    const value = values[index];
    // The end of a finished run says nothing, so it shows values only under the cursor.
    const shown = cursor === null && axis === "elapsed" ? "" : value == null ? "–" : format(value);
    return { label, color, shown, isLine: values === peak };
  });

  return (
    <figure class="chart">
      <figcaption>
        {title}{" "}
        <span class="muted clipped">{cursor === null ? [note, omission].filter(Boolean).join(", ") : when}</span>
      </figcaption>
      <div
        ref={host}
        role="slider"
        tabIndex={0}
        aria-label={title}
        aria-valuemin={0}
        aria-valuemax={last}
        aria-valuenow={index}
        aria-valuetext={`${when}: ${readout.map(({ label, shown }) => `${label} ${shown}`).join(", ")}`}
        onKeyDown={step}
        onBlur={() => plot.current?.setCursor({ left: -10, top: -10 })}
      />
      <ul class="legend">
        {readout.map(({ label, color, shown, isLine }, index) => (
          <li key={index}>
            <i class={isLine ? "swatch line" : "swatch"} style={{ background: color }} />
            <Name>{label}</Name> <b>{shown}</b>
          </li>
        ))}
      </ul>
    </figure>
  );
}

function formatTime(timeS: number, axis: TimeChartProps["axis"]): string {
  if (axis === "clock") return `${formatDay(timeS * 1000)} ${formatTimeOfDay(timeS * 1000, "seconds")}`;
  return timeS === 0 ? "0" : formatDuration(timeS * 1000);
}

function added(a: readonly (number | null)[], b: readonly (number | null)[]): (number | null)[] {
  return b.map((value, index) => (value === null ? (a[index] ?? null) : value + (a[index] ?? 0)));
}

function largest(series: readonly Series[], stacked = false): readonly Series[] {
  if (series.length <= MAX_SERIES) return series;
  // A stack keeps the small ones' sum. Lines do not, so there a short, tall burst must not count as small.
  const sizeOf = ({ values }: Series): number =>
    values.reduce<number>((size, value) => (stacked ? size + (value ?? 0) : Math.max(size, value ?? 0)), 0);
  const sizes = new Map(series.map((one) => [one, sizeOf(one)]));
  const small = series
    .toSorted((a, b) => (sizes.get(b) ?? 0) - (sizes.get(a) ?? 0))
    .filter((one, rank) => rank >= MAX_SERIES - 1 || sizes.get(one) === 0);
  const large = series.filter((one) => !small.includes(one));
  if (!stacked) return large;
  const values = small.map((one) => one.values).reduce(added);
  return [
    ...large,
    { label: `${small.length} ${large.length > 0 ? "others" : "pools"}`, color: NEUTRAL_COLOR, values },
  ];
}

/** In reverse, so that each layer of a stack is painted over the taller ones. */
function columns(
  timesS: readonly number[],
  series: readonly Series[],
  stacked = false,
  peak?: Series["values"],
): uPlot.AlignedData {
  const layers: (number | null)[][] = [];
  for (const { values } of series) layers.unshift(stacked ? added(layers[0] ?? [], values) : [...values]);
  return [[...timesS], ...layers, ...(peak ? [[...peak]] : [])];
}

/** A label that did not fit would lose its first digit, and read as another number. */
function axisWidthPx({ ctx }: uPlot, labels: readonly string[] | null): number {
  ctx.save();
  ctx.font = FONT;
  const widths = (labels ?? []).map((label) => Math.ceil(ctx.measureText(label).width) + AXIS_GAP_PX);
  ctx.restore();
  return Math.max(MIN_AXIS_PX, ...widths);
}

function options(props: TimeChartProps, host: HTMLElement, onCursor: (index: number | null) => void): uPlot.Options {
  const { axis, series, stacked, peak, rangeS, maxValue, unit = "count", onZoom } = props;
  const { format, steps } = UNITS[unit];
  const themed = (name: string) => () => getComputedStyle(host).getPropertyValue(name);
  const common = { stroke: themed("--muted"), font: FONT, ticks: { show: false } };
  const tick = (timeS: number, stepS: number): string => {
    if (axis === "elapsed") return formatTime(timeS, axis);
    const time = formatTimeOfDay(timeS * 1000, stepS < 60 ? "seconds" : "minutes");
    return stepS >= 86_400 || /^00:00(:00)?$/.test(time) ? formatDay(timeS * 1000) : time;
  };
  const zoom = (chart: uPlot): void => {
    const { left, width } = chart.select;
    if (width > 0) onZoom?.([chart.posToVal(left, "x"), chart.posToVal(left + width, "x")]);
  };
  return {
    width: host.clientWidth,
    height: HEIGHT_PX,
    padding: [8, 20, 0, 0],
    legend: { show: false },
    cursor: {
      y: false,
      points: { show: false },
      drag: { x: onZoom !== undefined, y: false, dist: 8, setScale: false },
    },
    hooks: { setCursor: [(chart) => onCursor(chart.cursor.idx ?? null)], setSelect: [zoom] },
    scales: {
      x: { time: axis === "clock", range: (_, min, max) => [rangeS?.[0] ?? min, rangeS?.[1] ?? max] },
      y: { range: (_, __, max) => [0, maxValue ?? (max > 0 ? max * 1.08 : 1)] },
    },
    axes: [
      {
        ...common,
        size: 26,
        space: axis === "clock" ? 72 : 64,
        grid: { show: false },
        incrs: [...ELAPSED_STEPS_S, ...DAY_STEPS_S],
        values: (_, ticks, __, ___, stepS) => ticks.map((timeS) => tick(timeS, stepS)),
      },
      {
        ...common,
        size: axisWidthPx,
        grid: { stroke: themed("--line"), width: 1 },
        ...(steps && { incrs: steps }),
        values: (_, ticks) => ticks.map((value) => format(value)),
      },
    ],
    series: [
      {},
      ...series.toReversed().map(({ color }) => ({
        points: { show: false },
        ...(stacked ? { fill: color, width: 0 } : { stroke: color, width: 1.75 }),
      })),
      ...(peak ? [{ points: { show: false }, stroke: themed("--muted"), width: 1 }] : []),
    ],
  };
}
