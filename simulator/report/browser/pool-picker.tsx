import { useState } from "preact/hooks";
import type { ColorOf } from "../../../src/server/browser/charts/palette.js";
import type { ReportRun } from "../data.js";
import { FigureTable } from "./figure-table.js";

/** The charts draw eight series, and the other pools are one of them. */
const MAX_PICKED = 7;

/** A pool keeps its place, and so its colour, while others are picked and dropped. */
export type Picked = readonly (string | undefined)[];

/** The pools that held the most cores, in the scenario's order. */
export function largestPools([run]: readonly ReportRun[]): Picked {
  const used = (run?.pools ?? []).map(({ name, shape }, index) => ({
    name,
    cores: shape.cpu * (run?.timeline.pools[index]?.meanWorkers.reduce((a, b) => a + b, 0) ?? 0),
  }));
  const largest = used.toSorted((a, b) => b.cores - a.cores).slice(0, MAX_PICKED);
  return used.filter((pool) => largest.includes(pool)).map(({ name }) => name);
}

interface PoolPickerProps {
  readonly runs: readonly ReportRun[];
  readonly picked: Picked;
  readonly colorOf: ColorOf;
  readonly onPick: (picked: Picked) => void;
}

export function PoolPicker({ runs, picked, colorOf, onPick }: PoolPickerProps) {
  const [shown, setShown] = useState(0);
  const free = picked.includes(undefined) ? picked.indexOf(undefined) : picked.length;
  const toggle = (name: string): void => {
    const next = [...picked];
    if (picked.includes(name)) next[picked.indexOf(name)] = undefined;
    else next[free] = name;
    onPick(next);
  };
  const heading = (name: string) => (
    <label>
      <input
        type="checkbox"
        checked={picked.includes(name)}
        disabled={!picked.includes(name) && free >= MAX_PICKED}
        onChange={() => toggle(name)}
      />
      <i class="swatch" style={{ background: colorOf(name) }} />
      {name}
    </label>
  );
  return (
    <section class="card pool-picker" aria-label="Pools">
      <header>
        <h2>
          Pools <span class="muted">tick up to {MAX_PICKED} to chart them</span>
        </h2>
        <button type="button" onClick={() => onPick([])}>
          Untick all
        </button>
        {runs.length > 1 && (
          <select
            aria-label="Figures of"
            value={shown}
            onChange={(event) => setShown(Number(event.currentTarget.value))}
          >
            {runs.map(({ label }, index) => (
              <option key={label} value={index}>
                {label}
              </option>
            ))}
          </select>
        )}
      </header>
      <FigureTable table={runs[shown]?.poolTable ?? []} heading={heading} />
    </section>
  );
}
