import type { WorkerState } from "./snapshot.js";

/** The workers that hold room: all but the waiting ones. */
export function launchedWorkers(counts: Readonly<Record<WorkerState, number>>): number {
  return counts.starting + counts.idle + counts.busy + counts.running + counts.draining;
}
