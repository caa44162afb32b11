import { schedule } from "node-cron";
import { expire } from "./batches.js";
import type { TaskService } from "./service.js";

/** Deletes expired batches and tasks every ten minutes, until the returned function is called. */
export function startHousekeeping(service: TaskService): () => void {
  // A standby has nothing to expire, and a store that fails is reported by the service.
  const sweep = (): Promise<void> =>
    service
      .session()
      .then(expire)
      .catch(() => {});
  const job = schedule("*/10 * * * *", sweep, { timezone: "UTC", suppressMissedWarning: true });
  return () => void job.destroy();
}
