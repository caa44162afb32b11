import { useId, useState } from "preact/hooks";
import { counted, formatResources } from "../../../model/format.js";
import { type Resources, sum, TOLERANCE } from "../../../model/resources.js";
import type { NodeUsage } from "../../node-usage.js";
import { Name } from "./name.js";
import type { ColorOf } from "./palette.js";

/** Past this many nodes, tiles shrink and lose their names. */
const MAX_NAMED_NODES = 48;
/** On small tiles, the colours of more pools than this are only noise. */
const MAX_COLORED_POOLS = 8;
const RESOURCE_NAMES = { cpu: "cpu", memoryMb: "mem", gpu: "gpu" } as const;

export interface NodeMapProps {
  readonly nodes: readonly NodeUsage[];
  readonly colorOf: ColorOf;
  /** Other pools are dimmed. */
  readonly highlight?: string | undefined;
}

/** A tile a node, with a bar for each resource. It is one tab stop; the arrow keys walk the nodes. */
export function NodeMap({ nodes, colorOf, highlight }: NodeMapProps) {
  const id = useId();
  const [chosen, setChosen] = useState(-1);
  const named = nodes.length <= MAX_NAMED_NODES;
  const pools = new Set(nodes.flatMap((node) => node.pools.map(({ pool }) => pool)));
  const plain = !named && pools.size > MAX_COLORED_POOLS;
  const paint: ColorOf = (pool) => {
    if (highlight === undefined) return plain ? "var(--workers)" : colorOf(pool);
    return pool === highlight ? colorOf(pool) : "var(--dimmed)";
  };
  const step = (event: KeyboardEvent & { currentTarget: HTMLElement }): void => {
    const perRow = getComputedStyle(event.currentTarget).gridTemplateColumns.split(" ").length;
    const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -perRow, ArrowDown: perRow }[event.key];
    if (by === undefined) return;
    event.preventDefault();
    setChosen(Math.min(Math.max(chosen + by, 0), nodes.length - 1));
  };
  const node = nodes[chosen];

  return (
    <div class="node-map">
      <div
        class={named ? "tiles" : "tiles small"}
        role="listbox"
        tabIndex={0}
        aria-label="Nodes"
        aria-activedescendant={node && `${id}-${chosen}`}
        onKeyDown={step}
        onPointerLeave={(event) => event.pointerType === "mouse" && setChosen(-1)}
      >
        {nodes.map((one, index) => (
          <div
            key={index}
            id={`${id}-${index}`}
            class={`tile ${one.state}`}
            role="option"
            tabIndex={-1}
            aria-selected={index === chosen}
            aria-label={index === chosen ? describe(one) : one.name}
            onPointerEnter={() => setChosen(index)}
          >
            {named && (
              <div class="tile-name">
                <Name>{one.name}</Name>
                <span class="muted">{one.state === "ready" ? counted(workersOn(one), "worker") : one.state}</span>
              </div>
            )}
            <Bars node={one} paint={paint} named={named} />
          </div>
        ))}
      </div>
      <ul class="legend">
        {plain && highlight === undefined && (
          <li>
            <i class="swatch workers" /> workers
          </li>
        )}
        <li>
          <i class="swatch foreign" /> other jobs
        </li>
        <li>
          <i class="swatch free" /> free
        </li>
        <li>
          <i class="swatch stranded" /> stranded: no worker fits
        </li>
      </ul>
      <p class="node-detail">{node ? describe(node) : summarize(nodes)}</p>
    </div>
  );
}

function Bars({ node, paint, named }: { node: NodeUsage; paint: ColorOf; named: boolean }) {
  const resources = (["cpu", "memoryMb", "gpu"] as const).filter((resource) => node.capacity[resource] > 0);
  return resources.map((resource) => (
    <div key={resource} class="tile-row">
      {named && <span>{RESOURCE_NAMES[resource]}</span>}
      <div class="tile-bar" style={{ background: bar(node, resource, paint) }} />
    </div>
  ));
}

/** One gradient a bar, not an element a worker: a thousand nodes stay cheap to draw. */
function bar(node: NodeUsage, resource: keyof Resources, paint: ColorOf): string {
  const parts = [{ color: "var(--foreign)", held: node.foreign }];
  for (const { pool, held } of node.pools) parts.push({ color: paint(pool), held });
  let percent = 0;
  const stops = parts.map(({ color, held }) => {
    percent += (100 * held[resource]) / node.capacity[resource];
    return `${color} 0 ${percent.toFixed(1)}%`;
  });
  return `linear-gradient(to right, ${stops.join(", ")}, transparent 0), var(${node.stranded ? "--stranded" : "--free"})`;
}

function workersOn(node: NodeUsage): number {
  return node.pools.reduce((count, { workers }) => count + workers, 0);
}

function isSome({ cpu, memoryMb, gpu }: Resources): boolean {
  return cpu + memoryMb + gpu > TOLERANCE;
}

function describe(node: NodeUsage): string {
  const parts = node.pools.map(({ pool, workers }) => `${workers} × ${pool}`);
  if (isSome(node.foreign)) parts.push(`other jobs ${formatResources(node.foreign)}`);
  parts.push(isSome(node.free) ? `${node.stranded ? "stranded" : "free"} ${formatResources(node.free)}` : "full");
  return `${node.name}${node.state === "ready" ? "" : ` (${node.state})`}: ${parts.join(" · ")}`;
}

function summarize(nodes: readonly NodeUsage[]): string {
  const room = (stranded: boolean): string => {
    const total = sum(nodes.filter((node) => node.stranded === stranded).map(({ free }) => free));
    return isSome(total) ? formatResources(total) : "none";
  };
  return `${counted(nodes.length, "node")} · free: ${room(false)} · stranded: ${room(true)}`;
}
