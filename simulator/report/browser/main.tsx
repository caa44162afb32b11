import { render } from "preact";
import "../../../src/server/browser/charts/theme.css";
import type { Entry, ReportData } from "../data.js";
import { FigureTable } from "./figure-table.js";
import "./report.css";
import { Runs } from "./runs.js";

const SHOWN_NOTES = 4;

function Notes({ notes }: Pick<ReportData, "notes">) {
  return (
    <ul class="notes muted">
      {notes.map((note) => (
        <li key={note}>{note}</li>
      ))}
    </ul>
  );
}

function Entries({ title, entries }: { title: string; entries: readonly Entry[] }) {
  return (
    <details>
      <summary>{title}</summary>
      <dl class="entries">
        {entries.map(([name, text]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{text}</dd>
          </div>
        ))}
      </dl>
    </details>
  );
}

function Verdicts({ verdicts, runs }: ReportData) {
  return (
    <section class="card" aria-label="The answer">
      <dl class="verdicts">
        {verdicts.map(({ figure, value, best, margins }) => (
          <div key={figure}>
            <dt class="muted">{runs.length > 1 ? `${figure}, best` : figure}</dt>
            <dd class="figure">{value}</dd>
            {runs.length > 1 && <dd class="best">{best}</dd>}
            {margins.map((margin) => (
              <dd key={margin} class="margin muted">
                {margin}
              </dd>
            ))}
          </div>
        ))}
      </dl>
    </section>
  );
}

function Report(data: ReportData) {
  const { title, description, summary, stuck, notes, table, columns, settings, runs } = data;
  return (
    <main>
      <header>
        <h1>
          {title} <span class="muted">simulated by Poolwright</span>
        </h1>
        {description && <p>{description}</p>}
        <p class="muted">{summary}</p>
      </header>
      <Verdicts {...data} />
      {stuck.map((message) => (
        <p key={message} class="card stuck">
          <b>Left out:</b> {message}
        </p>
      ))}
      <section class="card" aria-label="Figures">
        <FigureTable table={table} />
        <Notes notes={notes.slice(0, SHOWN_NOTES)} />
        {notes.length > SHOWN_NOTES && (
          <details>
            <summary>More notes ({notes.length - SHOWN_NOTES})</summary>
            <Notes notes={notes.slice(SHOWN_NOTES)} />
          </details>
        )}
        <Entries title="What the columns mean" entries={columns} />
        <Entries title="Settings" entries={settings} />
      </section>
      <Runs runs={runs} />
    </main>
  );
}

const data: ReportData = JSON.parse(document.getElementById("data")?.textContent ?? "");
document.title = `${data.title} · Poolwright simulation`;
render(<Report {...data} />, document.body.appendChild(document.createElement("div")));
