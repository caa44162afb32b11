import { styleText } from "node:util";
import type { Snapshot, Worker } from "../../model/snapshot.js";

const COLORS = ["cyan", "yellow", "magenta"] as const;
const CELLS_PER_CPU = 2;

export const LEGEND =
  "A node shows two letters for each cpu: IRT for the pools' workers, irt while they start or drain, and dots if free.";

export const emphasized = (text: string): string => styled("bold", text);

function styled(style: Parameters<typeof styleText>[0], text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

/** The nodes with their workers, which changes only when a worker does, and then each pool's figures. */
export function pictureOf({ nodes, pools, workers }: Snapshot): { readonly map: string; readonly figures: string } {
  const inColor = (pool: string, text: string): string =>
    styled(COLORS[pools.findIndex(({ name }) => name === pool) % COLORS.length] ?? "white", text);
  const placed = workers.filter(({ state }) => state !== "waiting").sort((a, b) => a.pool.localeCompare(b.pool));
  const cellsOf = ({ pool, state, shape }: Worker): string => {
    const letter = state === "starting" || state === "draining" ? pool.charAt(0) : pool.charAt(0).toUpperCase();
    return letter.repeat(shape.cpu * CELLS_PER_CPU);
  };
  const bars = nodes.map(({ id, capacity }) => {
    const own = placed.filter(({ node }) => node === id);
    const free = Math.max(0, capacity.cpu * CELLS_PER_CPU - own.map(cellsOf).join("").length);
    return `${id} [${own.map((worker) => inColor(worker.pool, cellsOf(worker))).join("")}${".".repeat(free)}]`;
  });
  const figures = pools.map(({ name, ready }) => {
    const count = placed.filter(({ pool }) => pool === name).length;
    return `${inColor(name, name)} ${count}/${String(ready ?? "?").padEnd(3)}`;
  });
  return { map: bars.join(" "), figures: figures.join("  ").trimEnd() };
}
