import { schedule } from "node-cron";
import type { TaskService } from "./service.js";
import type { MasterSession } from "./session.js";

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

/** Deletes what finished longer ago than the retention. A batch stays as long as a later stage of it does. */
export async function expire(session: MasterSession): Promise<void> {
  const beforeMs = session.nowMs() - session.settings().tasks.retentionMs;
  for (const batch of session.queues.batches().reverse()) {
    const { id, source, endedAtMs } = batch.record;
    if (endedAtMs !== undefined && endedAtMs < beforeMs && batch.laterStages.size === 0) session.remove(batch);
    else if (source.kind === "published") {
      batch.forgetFailures(beforeMs);
      session.commits.next.trimmed.push({ batch: id, beforeMs });
    }
    await session.durable();
  }
}
