import { actionLines } from "../../model/action-lines.js";
import { formatResources } from "../../model/format.js";
import type { Plan } from "../../model/plan.js";
import type { Snapshot } from "../../model/snapshot.js";
import { table } from "./output.js";

export function planText({ workers, nodes, blocked = [] }: Snapshot, plan: Plan): string {
  const counts = new Map<string, number>();
  for (const { pool, state } of workers) if (state !== "draining") counts.set(pool, (counts.get(pool) ?? 0) + 1);
  const rows = plan.outcomes.map(({ pool, target, need, reason }) => [
    pool,
    counts.get(pool) ?? 0,
    target,
    need,
    reason,
  ]);
  const actions = actionLines(plan, nodes).join("\n") || "No worker is started or stopped.";
  const jobs = blocked.map(({ name, count, shape }) => {
    const instances = plan.blocked?.find(({ job }) => job === name)?.instances ?? 0;
    const given = `The blocked job ${name} gets room for ${instances} of its ${count} × ${formatResources(shape)}.`;
    const why = "Even without the workers that may go, no node that it may use has more.";
    return instances < count && !plan.partial ? `${given} ${why}` : given;
  });
  return [`${table(["POOL", "WORKERS", "TARGET", "NEED", "WHY"], rows)}\n`, actions, ...jobs].join("\n");
}
