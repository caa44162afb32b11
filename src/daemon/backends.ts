import type { Settings } from "../config/settings/settings.js";
import type { Problem } from "../model/problems.js";
import type { Clock } from "../ports/clock.js";
import type { PoolSpec } from "../ports/pool-spec.js";
import type { Staffing, TaskSource } from "../ports/queues.js";
import { storedTasks } from "../queues/embedded/stored.js";
import { QueueRouter } from "../queues/router.js";

export const systemClock: Clock = { nowMs: Date.now, monotonicMs: () => performance.now() };

/** Without the daemon's own task service, the task store is only read. */
export function openQueues(settings: Settings, tasks: TaskSource = storedTasks(settings.tasks.store)): QueueRouter {
  return new QueueRouter({ tasks, maxDurationMs: settings.tasks.maxDurationMs });
}

/** Only with `staffing` can it tell the tasks of consumers that are gone from those of our workers. */
export function checkQueues(
  settings: Settings,
  specs: readonly PoolSpec[],
  { tasks, staffing }: { tasks?: TaskSource | undefined; staffing?: Promise<Staffing | undefined> },
): Promise<Problem[]> {
  const queues = openQueues(settings, tasks);
  return queues.check(specs, staffing).finally(() => queues.close());
}
