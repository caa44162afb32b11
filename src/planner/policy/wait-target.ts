import type { Pool } from "../../model/snapshot.js";
import { LEAST_USEFUL_LOAD, WAIT_TARGET } from "../tuning.js";

/** The workers that a claim asks for, and those that it keeps once it has them. The gap keeps it from flapping. */
export interface Size {
  readonly get: number;
  readonly keep: number;
}

/** How long a task waits where no worker is warm for it. */
export function reactionMs(pool: Pool): number {
  return pool.reactionMs ?? pool.startupMs;
}

/** Rule 8: the workers with which the pool's tasks start within `maxWaitMs`, when `up` of them take tasks now. */
export function sizeForWaitTarget(pool: Pool, maxWaitMs: number, up: number): Size {
  // Until the end, sizes are in slots: the room for one running task.
  const load = ((pool.arrivalRate ?? pool.publishRate) * pool.taskTimeMs) / 1000;
  const needsWarmWorkers = reactionMs(pool) > maxWaitMs * WAIT_TARGET.aim;
  const stream = needsWarmWorkers
    ? Math.max(slotsForRandomArrivals(load, maxWaitMs / pool.taskTimeMs), pool.burstTasks ?? 0)
    : Math.ceil(load - LEAST_USEFUL_LOAD);
  const backlog = slotsForBacklog(pool, maxWaitMs, load, up * pool.concurrency);
  const workers = (slots: number): number => Math.max(0, Math.ceil(slots / pool.concurrency));
  return {
    get: workers(Math.max(stream, backlog.get)),
    keep: workers(Math.max(stream + Math.floor(WAIT_TARGET.keepDeviations * Math.sqrt(load)), backlog.keep)),
  };
}

/** The fewest slots with which few enough tasks wait longer than `waitInTaskTimes`, by Erlang's C formula. */
function slotsForRandomArrivals(load: number, waitInTaskTimes: number): number {
  if (load === 0) return 0;
  // The recursion forgets where it began, so a huge load need not be counted up to from one.
  const from = Math.max(1, Math.floor(load - 10 * Math.sqrt(load)));
  let turnedAway = 1;
  for (let slots = from; ; slots++) {
    turnedAway = (load * turnedAway) / (slots + load * turnedAway);
    if (slots <= load) continue;
    const waits = turnedAway / (1 - (load / slots) * (1 - turnedAway));
    if (waits * Math.exp(-(slots - load) * waitInTaskTimes) <= WAIT_TARGET.lateShare) return slots;
  }
}

/** Starts the ready tasks, as if all were as old as the oldest, in the time that is left and beside the stream. */
function slotsForBacklog(pool: Pool, maxWaitMs: number, load: number, up: number): Size {
  const { taskTimeMs } = pool;
  const ready = pool.ready ?? 0;
  if (ready === 0) return { get: 0, keep: 0 };
  const leftMs = maxWaitMs * WAIT_TARGET.aim - (pool.oldestWaitMs ?? 0);
  const leadMs = reactionMs(pool);
  // Where the oldest task is lost already, haste would only start workers that find the backlog gone.
  const newWorkersHaveMs = Math.max(leftMs - leadMs, leadMs * WAIT_TARGET.catchUp);
  const tasksPerSlot = (withinMs: number): number => Math.max(1, withinMs / taskTimeMs);

  // Slots whose tasks outlast the time cannot take from the backlog.
  const shortestMs = Math.min(newWorkersHaveMs, Math.max(0, leftMs));
  const occupied = Math.max(load, (pool.inFlight ?? 0) * (1 - shortestMs / taskTimeMs));
  const keep = occupied + ready / tasksPerSlot(shortestMs);

  const expected = (Math.max(0, up - load) * (leadMs + newWorkersHaveMs)) / taskTimeMs;
  const leftOver = ready - Math.max(0, expected - Math.sqrt(expected));
  const wanted = leftOver > 0 ? Math.max(up, load) + leftOver / tasksPerSlot(newWorkersHaveMs) : up;
  return { get: Math.min(wanted, keep), keep };
}
