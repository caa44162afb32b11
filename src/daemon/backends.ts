import type { Settings } from "../config/settings/settings.js";
import type { Problem } from "../model/problems.js";
import type { Clock } from "../ports/clock.js";
import type { PoolSpec } from "../ports/pool-spec.js";
import type { Queues } from "../ports/queues.js";
import { EmbeddedQueues } from "../queues/embedded/queues.js";
import { QueueRouter } from "../queues/router.js";

export const systemClock: Clock = { nowMs: Date.now, monotonicMs: () => performance.now() };

/** Without the daemon's own `embedded`, the task store is only read. */
export function openQueues(
  settings: Settings,
  embedded: Queues = EmbeddedQueues.readOnly(settings.tasks.store),
): Queues {
  return new QueueRouter({ embedded, maxDurationMs: settings.tasks.maxDurationMs });
}

export function checkQueues(settings: Settings, specs: readonly PoolSpec[], embedded?: Queues): Promise<Problem[]> {
  const queues = openQueues(settings, embedded);
  return queues.check(specs).finally(() => queues.close());
}
