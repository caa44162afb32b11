import type { Phase } from "../../ports/cluster.js";
import { isLive } from "./api/allocations.js";
import type { Allocation, JobStub } from "./api/replies.js";

/** A job has a second allocation only if Nomad replaced a lost or stopped one before we removed the job. */
export function currentOf(allocations: readonly Allocation[]): Allocation | undefined {
  return allocations.find(isLive) ?? allocations.toSorted((a, b) => b.CreateTime - a.CreateTime)[0];
}

export function phaseOf(job: JobStub, allocation: Allocation | undefined, task: string): Phase {
  if (!allocation) return job.Stop || job.Status === "dead" ? "exited" : "waiting";
  const stopped = job.Stop || allocation.DesiredStatus !== "run";
  switch (allocation.ClientStatus) {
    case "complete":
      return "exited";
    case "failed":
    case "lost":
      return allocation.ClientStatus;
    case "unknown":
      return stopped ? "lost" : "running";
  }
  // An allocation also runs while only its prestart or poststop tasks do.
  const state = allocation.TaskStates?.[task]?.State ?? allocation.ClientStatus;
  if (stopped || state === "dead") return "stopping";
  return state === "running" ? "running" : "starting";
}

/** Events that follow from a failure without naming its cause. */
const AFTERMATH = /^(Restarting|Not Restarting|Killing|Killed|Alloc Unhealthy|Sibling Task Failed|Leader Task Dead)$/;

export function failureOf({ ID, TaskStates }: Allocation): string {
  const [task, state] = Object.entries(TaskStates ?? {}).find(([, { Failed }]) => Failed) ?? [];
  const cause = state?.Events?.findLast(({ Type }) => !AFTERMATH.test(Type))?.DisplayMessage;
  return `${cause ? `task "${task}": ${cause}` : "it failed"} (allocation ${ID.slice(0, 8)})`;
}
