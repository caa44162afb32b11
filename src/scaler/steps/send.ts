import pLimit from "p-limit";
import { messageOf } from "../../model/problems.js";
import { launchEnv } from "../../ports/cluster.js";
import type { WorkerEnding } from "../api.js";
import { type Context, currentMs } from "../context.js";
import type { Kill, Pill, TrackedWorker } from "../state/tracked-worker.js";
import { provingTimeMs } from "../time.js";
import { countFailure, failureOf } from "./failures/error-mode.js";
import { intendPill } from "./intend.js";

const WRITES_AT_ONCE = 8;
/** No write begins later than this, so a slow cluster cannot stall the loop. The rest wait for the next iteration. */
const WRITE_WINDOW_MS = 30_000;

type Write = () => Promise<void>;

/**
 * Sends what the state holds and the cluster has not had, stops first. A write that fails is tried again.
 * `stored` is whether the state is in the store as it stands.
 */
export async function send(context: Context, stored: boolean): Promise<void> {
  const { parts, state } = context;
  const stops: Write[] = [];
  const starts: Write[] = [];
  for (const worker of state.workers.all()) {
    const { kill, pill, phase } = worker;
    if (kill) {
      if (stored && (!kill.sent || phase !== "stopping")) stops.push(() => sendKill(context, worker, kill));
    } else if (worker.drained) {
      if (phase !== "stopping") stops.push(() => remove(context, worker.id));
    } else if (pill) {
      const isDue = worker.pillStored && context.nowMs >= worker.pillDueAtMs && phase !== "stopping";
      if (isDue) stops.push(() => sendPill(context, worker, pill));
    } else if (stored && phase === "asked" && worker.acceptedAtMs === undefined) {
      starts.push(() => sendStart(context, worker));
    }
  }
  const writes = [...stops, ...starts, ...Array.from(state.workers.toRemove, (id) => () => remove(context, id))];
  if (writes.length === 0) return;
  const untilMs = parts.clock.monotonicMs() + WRITE_WINDOW_MS;
  await pLimit(WRITES_AT_ONCE).map(writes, (write) =>
    parts.lease.isHeld() && parts.clock.monotonicMs() < untilMs ? write() : undefined,
  );
}

async function sendStart(context: Context, worker: TrackedWorker): Promise<void> {
  const { parts, state, warnings, nowMs, settings, emit } = context;
  const { id, node, shape, revision, index } = worker;
  const pool = state.pool(worker.pool);
  const { spec } = pool;
  if (!spec || pool.revision !== revision || state.isPaused(pool)) {
    intendPill(context, worker, "its pool was changed before it could be started");
    return;
  }
  try {
    const env = launchEnv(spec, index, parts.workerEnv(spec, id, node));
    await parts.cluster.start({ id, pool: spec, node, shape, revision, index, env });
    worker.markAccepted(nowMs);
    emit({ type: "worker-started", ...state.about(worker), reason: worker.reason });
  } catch (error) {
    warnings.raise(`starting ${pool.name}`, `A worker of ${pool.name} cannot be started: ${messageOf(error)}`);
    // The reply may have been lost. So it is asked for again under the same id, and gets a pill when it is given up.
    if (nowMs - (worker.askedAtMs ?? nowMs) < provingTimeMs(settings)) return;
    intendPill(context, worker, "it could not be started");
    countFailure(context, pool, failureOf(context, pool, worker, `cannot be started: ${messageOf(error)}`));
  }
}

async function sendPill(context: Context, worker: TrackedWorker, pill: Pill): Promise<void> {
  const { parts, state, warnings, nowMs, settings, emit } = context;
  try {
    await parts.cluster.pill(worker.id, worker.pillLimitMs);
  } catch (error) {
    // Before its process exists there is nothing to deliver a pill to.
    if (worker.phase !== "running") return;
    warnings.raise(`pilling ${worker.pool}`, `The pill for ${worker.id} was not delivered: ${messageOf(error)}`);
    return;
  }
  if (!pill.sent) {
    state.pool(worker.pool).results.noteStop(nowMs);
    state.dirty = true;
    emit({ type: "worker-pilled", ...state.about(worker), reason: pill.reason });
  }
  worker.markPillSent(currentMs(context), provingTimeMs(settings));
}

async function sendKill(context: Context, worker: TrackedWorker, kill: Kill): Promise<void> {
  const { parts, state, warnings, emit } = context;
  try {
    await parts.cluster.kill(worker.id);
  } catch (error) {
    warnings.raise(`killing ${worker.pool}`, `Worker ${worker.id} could not be killed: ${messageOf(error)}`);
    return;
  }
  if (kill.sent) return;
  worker.markKillSent();
  state.pool(worker.pool).results.noteStop(context.nowMs);
  state.dirty = true;
  emit({ type: "worker-killed", ...state.about(worker), reason: kill.reason, cause: kill.cause, lostMs: kill.lostMs });
  await releaseTasks(context, worker, "killed");
}

async function remove({ parts, state, warnings }: Context, id: string): Promise<void> {
  try {
    await parts.cluster.remove(id);
    state.workers.removed(id);
  } catch (error) {
    warnings.raise("removing", `The job of ${id} could not be deleted: ${messageOf(error)}`);
  }
}

export async function releaseTasks(
  { parts, warnings }: Context,
  { id }: TrackedWorker,
  ending: WorkerEnding,
): Promise<void> {
  try {
    // Like our own kill, a preemption is not the fault of the task, so it uses up no attempt.
    await parts.queues.workerEnded?.(id, ending === "preempted" ? "killed" : ending);
  } catch (error) {
    warnings.raise("releasing", `The tasks of ${id} stay assigned until they time out: ${messageOf(error)}`);
  }
}
