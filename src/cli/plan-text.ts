import { counted } from "../model/format.js";
import type { Plan } from "../model/plan.js";
import type { Snapshot } from "../model/snapshot.js";
import { table } from "./output.js";

/** A plan's actions, one line each. Starts that differ in nothing share a line. */
export function actionLines({ start, stop }: Plan): string[] {
  const groups = new Map<string, { count: number; what: string }>();
  for (const { pool, node, reason } of start) {
    const what = `of ${pool} on ${node}: ${reason}`;
    groups.set(what, { what, count: (groups.get(what)?.count ?? 0) + 1 });
  }
  return [
    ...stop.map(({ how, worker, reason }) => `${how} ${worker}: ${reason}`),
    ...Array.from(groups.values(), ({ count, what }) => `start ${counted(count, "worker")} ${what}`),
  ];
}

export function planText({ workers }: Snapshot, plan: Plan): string {
  const counts = new Map<string, number>();
  for (const { pool, state } of workers) if (state !== "draining") counts.set(pool, (counts.get(pool) ?? 0) + 1);
  const rows = plan.outcomes.map(({ pool, target, need, reason }) => [
    pool,
    counts.get(pool) ?? 0,
    target,
    need,
    reason,
  ]);
  const actions = actionLines(plan).join("\n") || "No worker is started or stopped.";
  return `${table(["POOL", "WORKERS", "TARGET", "NEED", "WHY"], rows)}\n\n${actions}`;
}
