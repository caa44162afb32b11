import type { Phase } from "../../ports/cluster.js";
import { isLive } from "./api/allocations.js";
import type { Allocation, JobStub } from "./api/replies.js";

/** A job has a second allocation only if Nomad replaced a lost or stopped one before we removed the job. */
export function currentOf(allocations: readonly Allocation[]): Allocation | undefined {
  return allocations.find(isLive) ?? allocations.toSorted((a, b) => b.CreateTime - a.CreateTime)[0];
}

export function isPreempted({ DesiredStatus }: Allocation): boolean {
  return DesiredStatus === "evict";
}

export function phaseOf(job: JobStub, allocation: Allocation | undefined, task: string, isNodeUp: boolean): Phase {
  if (!allocation) return job.Stop || job.Status === "dead" ? "exited" : "waiting";
  const stopped = job.Stop || allocation.DesiredStatus !== "run";
  if (isPreempted(allocation) && !isLive(allocation)) return "lost";
  switch (allocation.ClientStatus) {
    case "complete":
      return "exited";
    case "failed":
    case "lost":
      return allocation.ClientStatus;
    case "unknown":
      // Nomad 1.10.0 to 1.11.1 leave it unknown for good, also once they have given its node up.
      return stopped || !isNodeUp ? "lost" : "running";
  }
  // An allocation also runs while only its prestart or poststop tasks do.
  const state = allocation.TaskStates?.[task]?.State ?? allocation.ClientStatus;
  if (stopped || state === "dead") return "stopping";
  return state === "running" ? "running" : "starting";
}

/** Events that follow from a failure without naming its cause. */
const AFTERMATH = /^(Restarting|Not Restarting|Killing|Killed|Alloc Unhealthy|Sibling Task Failed|Leader Task Dead)$/;

/** It may be another than the worker's own, such as one that runs before it. */
export function failedTaskOf({ TaskStates }: Allocation): string | undefined {
  return Object.keys(TaskStates ?? {}).find((task) => TaskStates?.[task]?.Failed);
}

/** Why an allocation has failed or was preempted. The one that took its place is looked for among `all`. */
export function causeOf(allocation: Allocation, phase: Phase, all: readonly Allocation[]): string | undefined {
  if (isPreempted(allocation)) {
    const rival = all.find(({ ID }) => ID === allocation.PreemptedByAllocation);
    return `Nomad preempted it for ${rival ? `the job "${rival.JobID}"` : "a job of higher priority"}`;
  }
  if (phase !== "failed") return undefined;
  const task = failedTaskOf(allocation);
  const events = task === undefined ? undefined : allocation.TaskStates?.[task]?.Events;
  const cause = events?.findLast(({ Type }) => !AFTERMATH.test(Type))?.DisplayMessage;
  return `${cause ? `task "${task}": ${cause}` : "it failed"} (allocation ${allocation.ID.slice(0, 8)})`;
}
