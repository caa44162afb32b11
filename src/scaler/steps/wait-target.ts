import type { Pool } from "../../model/snapshot.js";
import type { Context } from "../context.js";
import type { TrackedPool } from "../state/tracked-pool.js";

type WaitFigures = Pick<Pool, "maxWaitMs" | "oldestWaitMs" | "arrivalRate" | "burstTasks" | "reactionMs">;

/** What a snapshot says of a pool's waits. */
export function waitFiguresOf(context: Context, pool: TrackedPool): WaitFigures {
  const { maxWaitMs } = pool.sizing;
  const { oldestMs, lagMs, arrivals } = pool.waiting;
  const oldestWaitMs = pool.ready ? oldestMs : undefined;
  if (maxWaitMs === undefined || !arrivals) return { maxWaitMs, oldestWaitMs };
  const reactionMs = Math.round(lagMs + context.settings.intervalMs + waitForRoomMs(context, pool) + pool.startupMs);
  const burstTasks = arrivals.burstTasks(maxWaitMs, reactionMs, pool.taskTimeMs);
  return { maxWaitMs, oldestWaitMs, reactionMs, burstTasks, arrivalRate: arrivals.rate };
}

/** Pools with a backlog fill the cluster, so room comes from their workers, after half a task on average. */
function waitForRoomMs({ state }: Context, pool: TrackedPool): number {
  let running = 0;
  let endingPerMs = 0;
  for (const other of state.pools.values()) {
    if (other === pool || !other.ready || state.workers.of(other.name).length >= other.sizing.max) continue;
    running += other.inFlight ?? 0;
    endingPerMs += (other.inFlight ?? 0) / other.taskTimeMs;
  }
  return running > 0 ? running / endingPerMs / 2 : 0;
}

/** Rule 8 waits for no gate, so a pool with a target is planned for whenever it has tasks or expects some. */
export function followsWaitTarget(pool: TrackedPool): boolean {
  const { arrivals } = pool.waiting;
  return arrivals !== undefined && (pool.tasks > 0 || arrivals.goesOn);
}
