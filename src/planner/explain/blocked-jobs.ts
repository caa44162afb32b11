import type { RoomForJob } from "../../model/plan.js";
import type { Draft } from "../draft.js";
import { waitsForDrain } from "../policy/drain.js";

export function roomForJobs({ nodes, blockedJobs }: Draft): RoomForJob[] {
  const free = nodes.flatMap(({ placements }) =>
    placements.filter((placement) => placement.pool.blockedJob && !waitsForDrain(placement)),
  );
  return blockedJobs.map((job) => ({
    job: job.spec.name,
    instances: job.count,
    free: free.filter(({ pool }) => pool === job).length,
  }));
}
