import { render } from "preact";
import { useMemo, useState } from "preact/hooks";
import { formatDuration } from "../../../src/model/format.js";
import { poolColors } from "../../../src/server/browser/charts/palette.js";
import "../../../src/server/browser/charts/theme.css";
import type { ReportData } from "../data.js";
import "./report.css";
import { RunCharts, RunNodes, scalesOf } from "./run.js";

function Comparison({ table: [header = [], ...rows] }: Pick<ReportData, "table">) {
  return (
    <div class="card scrolls">
      <table>
        <thead>
          <tr>
            {header.map((cell) => (
              <th key={cell} scope="col">
                {cell}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(([label, ...cells]) => (
            <tr key={label}>
              <th scope="row">{label}</th>
              {cells.map((cell, index) => (
                <td key={index}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Report({ title, summary, table, pools, runs }: ReportData) {
  const colorOf = useMemo(() => poolColors(pools.map(({ name }) => name)), [pools]);
  const scales = useMemo(() => scalesOf(runs), [runs]);
  const [timeS, setTimeS] = useState(() => Math.round(Math.min(...runs.map(({ figures }) => figures.makespan)) / 2));
  return (
    <main>
      <h1>
        {title} <span class="muted">simulated by Poolwright</span>
      </h1>
      {summary.map((line) => (
        <p key={line} class="muted">
          {line}
        </p>
      ))}
      <Comparison table={table} />
      <label class="clock card">
        <span>
          Nodes at <b>{formatDuration(timeS * 1000)}</b>
        </span>
        <input
          type="range"
          min={0}
          max={Math.ceil(scales.maxTimeS)}
          value={timeS}
          aria-valuetext={formatDuration(timeS * 1000)}
          onInput={(event) => setTimeS(event.currentTarget.valueAsNumber)}
        />
      </label>
      <div class="runs">
        {runs.map((run) => (
          <section key={run.label} class="card" aria-label={run.label}>
            <h2>
              {run.label} <span class="muted">done in {formatDuration(run.figures.makespan * 1000)}</span>
            </h2>
            <RunCharts run={run} pools={pools} colorOf={colorOf} scales={scales} />
            <RunNodes run={run} pools={pools} colorOf={colorOf} timeS={timeS} />
          </section>
        ))}
      </div>
    </main>
  );
}

const data: ReportData = JSON.parse(document.getElementById("data")?.textContent ?? "");
document.title = `${data.title} · Poolwright simulation`;
render(<Report {...data} />, document.body.appendChild(document.createElement("div")));
