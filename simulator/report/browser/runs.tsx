import { useMemo, useState } from "preact/hooks";
import { formatDuration } from "../../../src/model/format.js";
import { poolColors } from "../../../src/server/browser/charts/palette.js";
import type { Range } from "../../../src/server/browser/charts/time-chart.js";
import type { ReportRun } from "../data.js";
import { largestPools, PoolPicker } from "./pool-picker.js";
import { RunCharts, scalesOf } from "./run-charts.js";
import { RunNodes } from "./run-nodes.js";

/** A chart is not zoomed in to fewer steps than this. */
const LEAST_STEPS = 10;

/** The runs side by side, on the same axes and at the same time. */
export function Runs({ runs }: { runs: readonly ReportRun[] }) {
  const endS = Math.max(1, ...runs.map(({ makespan }) => Math.ceil(makespan)));
  const [picked, setPicked] = useState(() => largestPools(runs));
  const [onlyPicked, setOnlyPicked] = useState(false);
  const [rangeS, setRangeS] = useState<Range>([0, endS]);
  const [timeS, setTimeS] = useState(() => Math.round(Math.min(...runs.map(({ makespan }) => makespan)) / 2));
  const colorOf = useMemo(() => poolColors(picked), [picked]);
  const view = useMemo(() => ({ picked, onlyPicked, rangeS, colorOf }), [picked, onlyPicked, rangeS, colorOf]);
  const scales = useMemo(() => scalesOf(runs, view), [runs, view]);

  const leastS = Math.min(endS, LEAST_STEPS * Math.max(...runs.map(({ timeline }) => timeline.stepS)));
  const zoom = ([fromS, untilS]: Range): void => {
    const spanS = Math.max(leastS, Math.round(untilS - fromS));
    const startS = Math.round(Math.max(0, Math.min(endS - spanS, (fromS + untilS - spanS) / 2)));
    setRangeS([startS, startS + spanS]);
    setTimeS((atS) => Math.max(startS, Math.min(startS + spanS, atS)));
  };
  const spanS = rangeS[1] - rangeS[0];
  return (
    <>
      <PoolPicker runs={runs} picked={picked} colorOf={colorOf} onPick={setPicked} />
      <div class="clock card">
        <label class="time">
          <span>
            Nodes at <b>{formatDuration(timeS * 1000)}</b>
          </span>
          <input
            type="range"
            min={rangeS[0]}
            max={rangeS[1]}
            value={timeS}
            aria-valuetext={formatDuration(timeS * 1000)}
            onInput={(event) => setTimeS(event.currentTarget.valueAsNumber)}
          />
        </label>
        <button
          type="button"
          title="Or drag over a chart"
          disabled={spanS <= leastS}
          onClick={() => zoom([timeS - spanS / 6, timeS + spanS / 6])}
        >
          Zoom in
        </button>
        <button type="button" disabled={spanS === endS} onClick={() => setRangeS([0, endS])}>
          Whole run
        </button>
        <label>
          <input type="checkbox" checked={onlyPicked} onChange={() => setOnlyPicked(!onlyPicked)} /> Ticked only
        </label>
      </div>
      <div class="runs">
        {runs.map((run) => (
          <section key={run.label} class="card" aria-label={run.label}>
            <h2>
              {run.label} <span class="muted">done in {formatDuration(run.makespan * 1000)}</span>
            </h2>
            <RunCharts run={run} view={view} scales={scales} onZoom={zoom} />
            <RunNodes run={run} colorOf={colorOf} timeS={timeS} />
          </section>
        ))}
      </div>
    </>
  );
}
