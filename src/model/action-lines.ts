import { counted } from "./format.js";
import type { Plan } from "./plan.js";
import type { Node } from "./snapshot.js";

/** A plan's actions, one line each. Starts that differ in nothing share a line. */
export function actionLines({ start, stop }: Plan, nodes: readonly Node[]): string[] {
  const names = new Map(nodes.map(({ id, name }) => [id, name]));
  const groups = new Map<string, { count: number; what: string }>();
  for (const { pool, node, reason } of start) {
    const what = `of ${pool} on ${names.get(node) ?? node}: ${reason}`;
    groups.set(what, { what, count: (groups.get(what)?.count ?? 0) + 1 });
  }
  return [
    ...stop.map(({ how, worker, reason }) => `${how} ${worker}: ${reason}`),
    ...Array.from(groups.values(), ({ count, what }) => `start ${counted(count, "worker")} ${what}`),
  ];
}
