import type { Settings } from "../config/settings/settings.js";
import type { Problem } from "../model/problems.js";
import type { Clock } from "../ports/clock.js";
import type { PoolSpec } from "../ports/pool-spec.js";
import type { TaskSource } from "../ports/queues.js";
import { storedTasks } from "../queues/embedded/stored.js";
import { QueueRouter } from "../queues/router.js";

export const systemClock: Clock = { nowMs: Date.now, monotonicMs: () => performance.now() };

/** Without the daemon's own task service, the task store is only read. */
export function openQueues(settings: Settings, tasks: TaskSource = storedTasks(settings.tasks.store)): QueueRouter {
  return new QueueRouter({ tasks, maxDurationMs: settings.tasks.maxDurationMs });
}

export function checkQueues(settings: Settings, specs: readonly PoolSpec[], tasks?: TaskSource): Promise<Problem[]> {
  const queues = openQueues(settings, tasks);
  return queues.check(specs).finally(() => queues.close());
}
