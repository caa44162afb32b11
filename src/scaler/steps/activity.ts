import type { QueueFigures } from "../../ports/queues.js";
import type { Context } from "../context.js";
import type { TrackedPool } from "../state/tracked-pool.js";
import type { TrackedWorker } from "../state/tracked-worker.js";

/** A turn lasts at least this many start-ups, so that pools which take turns do not spend their time starting. */
const STARTUPS_IN_A_TURN = 3;
/** A source's lag is an upper limit, so a worker that shows sooner still spent about this part of the time starting. */
const LEAST_PART_STARTING = 0.25;

/** Some sources know of a worker from its connection, and the others only from its first task. */
export function seesWorkersConnect({ listsAllWorkers, consumers }: QueueFigures): boolean {
  return listsAllWorkers === true || consumers !== undefined;
}

/** Works out from a queue's figures what each of the pool's workers is doing, and gives how many take tasks. */
export function observeActivity(context: Context, pool: TrackedPool, figures: QueueFigures): number {
  let unexplained = (figures.inFlight ?? 0) - (figures.withheld ?? 0);
  let up = 0;
  const unseen: TrackedWorker[] = [];
  for (const worker of context.state.workers.of(pool.name)) {
    if (worker.phase !== "running") continue;
    const activity = figures.activity?.get(worker.id);
    if (!activity) {
      unseen.push(worker);
      continue;
    }
    if (worker.connectedAtMs === undefined) connect(context, pool, worker, figures);
    if (activity.tasks > 0) worker.setActivity("busy", activity.busyForMs && Math.max(0, activity.busyForMs));
    else worker.setActivity("idle");
    if (worker.onTurn) followTurn(context, pool, worker, figures);
    unexplained -= activity.tasks;
    up++;
  }
  return unseen.length === 0 ? up : up + inferActivity(context, pool, figures, unseen, unexplained);
}

/** For workers that the queue does not name, oldest first. Tasks beyond what the others hold show that one has connected. */
function inferActivity(
  context: Context,
  pool: TrackedPool,
  figures: QueueFigures,
  unseen: readonly TrackedWorker[],
  unexplainedTasks: number,
): number {
  const { listsAllWorkers, ready, inFlight } = figures;
  const { startupMs } = pool;
  let unexplained = unexplainedTasks;
  let up = 0;
  for (const worker of unseen) {
    if (worker.connectedAtMs === undefined && unexplained > 0 && !listsAllWorkers)
      connect(context, pool, worker, figures);
    unexplained -= pool.sizing.concurrency;
    const young = worker.askedAtMs !== undefined && (listsAllWorkers || context.nowMs - worker.askedAtMs < startupMs);
    if (worker.connectedAtMs === undefined && young) continue;
    worker.setActivity(inFlight === 0 && ready === 0 ? "idle" : "running");
    if (worker.onTurn) followTurn(context, pool, worker, figures);
    up++;
  }
  return up;
}

function connect({ nowMs, settings }: Context, pool: TrackedPool, worker: TrackedWorker, figures: QueueFigures): void {
  worker.markConnected(nowMs, pool.estimates.completed);
  const { acceptedAtMs } = worker;
  // Otherwise a worker is seen only once it has taken a task, which it may have waited hours for.
  const isSeenAtOnce = seesWorkersConnect(figures) && figures.activity?.has(worker.id);
  if (acceptedAtMs === undefined || (!isSeenAtOnce && pool.noTaskToTakeAtMs >= acceptedAtMs)) return;
  // After a gap in the readings it may have connected at any time.
  if (pool.ready === null) return;
  const seenAfterMs = Math.max(0, nowMs - acceptedAtMs);
  const usualDelayMs = settings.intervalMs / 2 + (figures.lagMs ?? 0);
  pool.estimates.learnStartup(Math.max(seenAfterMs * LEAST_PART_STARTING, seenAfterMs - usualDelayMs));
}

/**
 * A turn is over when a task has finished since the worker began, or there is none left for it. Some queues never show
 * that, and a guess could have its task killed on every turn. So in time it counts as busy, which allows only a pill.
 */
function followTurn({ nowMs }: Context, pool: TrackedPool, worker: TrackedWorker, { ready }: QueueFigures): void {
  const hasFinished = pool.estimates.completed > worker.completedBefore;
  const wasWorthStarting = nowMs - (worker.askedAtMs ?? 0) >= STARTUPS_IN_A_TURN * pool.startupMs;
  if ((hasFinished && wasWorthStarting) || (worker.activity === "idle" && ready === 0)) worker.endTurn();
  else worker.presumeBusyAfter(2 * pool.taskTimeMs, nowMs);
}
