import { useState } from "preact/hooks";
import { formatCount, formatDuration } from "../../model/format.js";
import { launchedWorkers } from "../../model/worker-counts.js";
import type { PoolStatus } from "../../scaler/api.js";
import type { Overview } from "../dashboard-data.js";
import { formatOldestWait, formatRate, LIMIT_NAMES, workersByState } from "../phrases.js";
import { byTrouble, LIMIT_TONES, pinProblem, troubleOf } from "../trouble.js";
import type { ColorOf } from "./charts/palette.js";
import type { ControlAccess } from "./controls.js";
import { PoolDetail } from "./pool-detail.js";
import { Section } from "./section.js";

const FIRST_ROWS = 12;
const BAR_STATES = ["busy", "running", "idle", "starting", "waiting", "draining"] as const;

/** Ties go by name. */
const ORDERS: Record<string, (a: PoolStatus, b: PoolStatus) => number> = {
  "Trouble first": byTrouble,
  "By name": () => 0,
  "By backlog": (a, b) => (b.ready ?? 0) - (a.ready ?? 0),
  "By workers": (a, b) => launchedWorkers(b.workers) - launchedWorkers(a.workers),
};

export const byName = new Intl.Collator("en", { numeric: true }).compare;

interface PoolsProps {
  readonly overview: Overview;
  readonly colorOf: ColorOf;
  readonly access: ControlAccess;
  readonly chosen: string | undefined;
  readonly onChoose: (pool: string | undefined) => void;
}

export function Pools({ overview, colorOf, access, chosen, onChoose }: PoolsProps) {
  const { pools } = overview.status;
  const [filter, setFilter] = useState("");
  const [order, setOrder] = useState("Trouble first");
  const [showAll, setShowAll] = useState(false);
  const many = pools.length > FIRST_ROWS;
  const compare = (many && ORDERS[order]) || (() => 0);
  const matching = pools
    .filter(({ name }) => !many || name.toLowerCase().includes(filter.trim().toLowerCase()))
    .sort((a, b) => compare(a, b) || byName(a.name, b.name));
  const shown = matching.filter(({ name }, index) => showAll || index < FIRST_ROWS || name === chosen);
  const widest = Math.max(
    1,
    ...shown.map((pool) => Math.max(pool.target, launchedWorkers(pool.workers) + pool.workers.waiting)),
  );

  const tools = many && (
    <div class="tools">
      <input
        type="search"
        aria-label="Filter pools"
        placeholder="Filter"
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      <select aria-label="Order of pools" value={order} onChange={(event) => setOrder(event.currentTarget.value)}>
        {Object.keys(ORDERS).map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </div>
  );
  return (
    <Section title="Pools" tools={tools}>
      <table class="pools">
        <Head />
        {shown.map((pool) => {
          const open = pool.name === chosen;
          const trouble = open ? undefined : troubleOf(pool);
          const onToggle = (): void => onChoose(open ? undefined : pool.name);
          return (
            <tbody key={pool.name} class={open ? "open" : undefined}>
              <Row pool={pool} color={colorOf(pool.name)} widest={widest} open={open} onToggle={onToggle} />
              {trouble?.text && (
                <tr>
                  <td colSpan={9} class={`trouble ${trouble.tone}`}>
                    <p>{trouble.text}</p>
                  </td>
                </tr>
              )}
              {open && (
                <tr>
                  <td colSpan={9} class="detail">
                    <PoolDetail pool={pool} overview={overview} access={access} />
                  </td>
                </tr>
              )}
            </tbody>
          );
        })}
      </table>
      {shown.length === 0 && (
        <p class="empty">
          {many ? "No pool has such a name." : "No pools yet. Each is a folder with a worker.yml in pools.dir."}
        </p>
      )}
      <footer>
        <ul class="legend">
          {["busy", "idle", "starting", "waiting", "draining", "target"].map((state) => (
            <li key={state}>
              <i class={`swatch state ${state}`} /> {state}
            </li>
          ))}
        </ul>
        {matching.length > FIRST_ROWS && (
          <button type="button" onClick={() => setShowAll(!showAll)}>
            {showAll ? "Show fewer" : `Show all ${matching.length}`}
          </button>
        )}
      </footer>
    </Section>
  );
}

function Head() {
  const columns = [
    ["Pool", "name"],
    ["Ready", "number"],
    ["In flight", "number minor"],
    ["Oldest wait", "number minor"],
    ["Workers / target", "workers"],
    ["Published", "number minor"],
    ["Consumed", "number minor"],
    ["Time left", "number left"],
    ["Limited by", "limit"],
  ];
  return (
    <thead>
      <tr>
        {columns.map(([title, kind]) => (
          <th key={title} scope="col" class={kind}>
            {title}
          </th>
        ))}
      </tr>
    </thead>
  );
}

interface RowProps {
  readonly pool: PoolStatus;
  readonly color: string;
  /** The workers that a full bar stands for. */
  readonly widest: number;
  readonly open: boolean;
  readonly onToggle: () => void;
}

function Row({ pool, color, widest, open, onToggle }: RowProps) {
  const count = (value: number | null): string => (value === null ? "?" : formatCount(value));
  const rate = (perSecond: number): string => (pool.ready === null ? "?" : formatRate(perSecond));
  const percent = (workers: number): string => `${(100 * workers) / widest}%`;
  return (
    <tr class="summary">
      <th scope="row" class="name">
        <button type="button" aria-expanded={open} onClick={onToggle}>
          <i class="swatch" style={{ background: color }} />
          <span>{pool.name}</span>
        </button>
      </th>
      <td class="number">{count(pool.ready)}</td>
      <td class="number minor">{count(pool.inFlight)}</td>
      <td class="number minor">{formatOldestWait(pool) ?? "–"}</td>
      <td class="workers">
        <div class="gauge">
          <span class="count">
            {launchedWorkers(pool.workers)} <span class="muted">/ {pool.target}</span>
          </span>
          <div class="bar" role="img" aria-label={workersByState(pool)} style={{ color }}>
            {BAR_STATES.filter((state) => pool.workers[state] > 0).map((state) => (
              <i key={state} class={`state ${state}`} style={{ width: percent(pool.workers[state]) }} />
            ))}
            {pool.target > 0 && <i class="state target" style={{ left: percent(pool.target) }} />}
          </div>
        </div>
      </td>
      <td class="number minor">{rate(pool.publishRate)}</td>
      <td class="number minor">{rate(pool.consumeRate)}</td>
      <td class="number left">{pool.timeLeftMs ? formatDuration(pool.timeLeftMs) : "–"}</td>
      <td class="limit">
        <div class="chips">
          <span class={`chip ${LIMIT_TONES[pool.limit] ?? ""}`}>{LIMIT_NAMES[pool.limit]}</span>
          {Boolean(pool.failures?.held) && <span class="chip warning">{count(pool.failures?.held ?? 0)} failed</span>}
          {pinProblem(pool) && <span class="chip warning">pin {pinProblem(pool)}</span>}
          {pool.roll && (
            <span class={pool.roll.halted ? "chip bad" : "chip"}>{pool.roll.halted ? "roll halted" : "rolling"}</span>
          )}
        </div>
      </td>
    </tr>
  );
}
