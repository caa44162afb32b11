import type { Pool, Worker } from "../../model/snapshot.js";

/** How long a worker is expected to hold its room after a pill. Long tasks tend to go on, so age counts against it. */
export function drainMs(worker: Worker | undefined, pool: Pool | undefined): number {
  if (worker?.state !== "busy" && worker?.state !== "running" && worker?.state !== "draining") return 0;
  const taskTimeMs = pool?.taskTimeMs ?? 0;
  const ageMs = worker.busyForMs ?? worker.drainingForMs ?? taskTimeMs / 2;
  return Math.max(taskTimeMs - ageMs / 2, ageMs / 2);
}
