import type { RoomForJob } from "../../model/plan.js";
import type { Draft } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { waitingForDrain } from "../policy/drain.js";

export function roomForJobs({ nodes, blockedJobs }: Draft): RoomForJob[] {
  const free = new Map<DraftPool, number>();
  for (const node of nodes) {
    const waiting = new Set(waitingForDrain(node));
    for (const placement of node.placements)
      if (!waiting.has(placement)) free.set(placement.pool, (free.get(placement.pool) ?? 0) + 1);
  }
  return blockedJobs.map((job) => ({
    job: job.spec.name,
    instances: job.count,
    free: free.get(job) ?? 0,
  }));
}
