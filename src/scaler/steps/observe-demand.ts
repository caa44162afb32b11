import type { QueueFigures } from "../../ports/queues.js";
import type { Context } from "../context.js";
import type { PoolAtReading } from "../estimates/usable-work.js";
import type { HeldTasks, TrackedPool } from "../state/tracked-pool.js";
import { seesWorkersConnect } from "./activity.js";

/** A worker that no queue names is taken to be up after this many start-ups, if any worker is seen to work. */
const STARTUPS_UNTIL_UP = 2;

function poolAtReading({ nowMs, settings }: Context, { sizing, taskTimeMs }: TrackedPool): PoolAtReading {
  return { nowMs, settings, concurrency: sizing.concurrency, taskTimeMs };
}

/** Divides the tasks that consumers hold into those that run and those that do not. `up` workers take tasks. */
export function countHeldTasks(context: Context, pool: TrackedPool, figures: QueueFigures, up: number): HeldTasks {
  const { inFlight, withheld = 0, consumers, activity } = figures;
  if (inFlight === null) return { running: pool.guessRunning(figures.ready + withheld, up, context.nowMs), withheld };
  // Consumers that are not ours run tasks too.
  const workers = Math.max(context.state.workers.of(pool.name).length, consumers ?? activity?.size ?? 0);
  const running = pool.usableWork.running(inFlight, figures, workers, poolAtReading(context, pool));
  return { running, withheld: inFlight - running };
}

/** Follows what limits the pool's work, and passes on what its source warns of. */
export function observeLimits(context: Context, pool: TrackedPool, figures: QueueFigures, running: number): void {
  const { completed, counts } = pool.estimates;
  const done = counts ? completed : -(figures.ready + (figures.inFlight ?? 0));
  const up = figures.ready + pool.withheld > 0 ? countKnownUp(context, pool, figures) : 0;
  pool.usableWork.observe(figures, { running, up, done }, poolAtReading(context, pool));
  for (const warning of figures.warnings ?? []) {
    // The counts in a warning change while its trouble lasts.
    context.warnings.raise(`${pool.name}: ${warning.replace(/\d+ \w+/g, "")}`, `Pool ${pool.name}: ${warning}`);
  }
}

/** Workers that are slow to start must not pass for idle ones, so one counts only on evidence that it is up. */
function countKnownUp({ state, nowMs }: Context, pool: TrackedPool, figures: QueueFigures): number {
  const isAtWork = Boolean(figures.inFlight) || pool.estimates.consumeRate > 0;
  const upByMs =
    isAtWork && !seesWorkersConnect(figures) ? nowMs - STARTUPS_UNTIL_UP * pool.startupMs : Number.NEGATIVE_INFINITY;
  let [running, up] = [0, 0];
  for (const { phase, isLeaving, connectedAtMs, acceptedAtMs, sinceMs } of state.workers.of(pool.name)) {
    if (phase !== "running" || isLeaving) continue;
    running++;
    if (connectedAtMs !== undefined || (acceptedAtMs ?? sinceMs) <= upByMs) up++;
  }
  // Tasks that one consumer has prefetched make the others seem connected.
  return figures.consumers === undefined ? up : Math.min(running, figures.consumers);
}
