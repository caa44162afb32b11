import { formatCount, formatMemory } from "../../model/format.js";
import { minus, sum } from "../../model/resources.js";
import { launchedWorkers } from "../../model/worker-counts.js";
import type { PoolStatus } from "../../scaler/api.js";
import type { Overview } from "../dashboard-data.js";
import { formatRate } from "../phrases.js";
import { formatCompact, formatPercent } from "./charts/numbers.js";

export function Totals({ overview: { status, nodes } }: { overview: Overview }) {
  const total = (read: (pool: PoolStatus) => number | null): number =>
    status.pools.reduce((all, pool) => all + (read(pool) ?? 0), 0);
  const unknown = total((pool) => Number(pool.ready === null));
  const capacity = sum(nodes.map((node) => node.capacity));
  const used = minus(capacity, sum(nodes.map((node) => node.free)));
  const share = (part: number, whole: number): string => (whole > 0 ? formatPercent(part / whole) : "–");
  const ofGroups = (key: "nodes" | "needed"): number =>
    (status.nodeGroups ?? []).reduce((all, group) => all + group[key], 0);
  const figures = [
    [
      "Tasks ready",
      unknown > 0 && unknown === status.pools.length ? "–" : formatCount(total((pool) => pool.ready)),
      unknown > 0 ? `unknown in ${unknown} of the pools` : `${formatCount(total((pool) => pool.inFlight))} in flight`,
    ],
    [
      "Throughput",
      formatRate(total((pool) => pool.consumeRate)),
      `${formatRate(total((pool) => pool.publishRate))} published`,
    ],
    [
      "Workers",
      formatCount(total((pool) => launchedWorkers(pool.workers))),
      `target ${formatCount(total((pool) => pool.target))}`,
    ],
    ["Nodes needed", formatCount(ofGroups("needed")), `${formatCount(ofGroups("nodes"))} in the cluster`],
    ["CPU", share(used.cpu, capacity.cpu), `${formatCompact(used.cpu)} of ${formatCompact(capacity.cpu)} cores`],
    [
      "Memory",
      share(used.memoryMb, capacity.memoryMb),
      `${formatMemory(used.memoryMb)} of ${formatMemory(capacity.memoryMb)}`,
    ],
  ];
  return (
    <dl class="card totals">
      {figures.map(([label, figure, note]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd class="figure">{figure}</dd>
          <dd class="muted">{note}</dd>
        </div>
      ))}
    </dl>
  );
}
