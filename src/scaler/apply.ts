import pLimit from "p-limit";
import { messageOf } from "../model/problems.js";
import type { Context } from "./context.js";
import { provingTimeMs } from "./error-mode.js";
import { fail } from "./health.js";
import type { TrackedWorker } from "./tracked-worker.js";

const WRITES_AT_ONCE = 8;
/** No write begins later than this into an iteration, so a slow cluster cannot stall the loop. The rest wait for the next. */
const WRITE_WINDOW_MS = 30_000;

type Write = () => Promise<void>;

/** Step 7, second half: sends what the ledger holds and the cluster has not had. A write that fails is tried again. */
export async function apply(context: Context, stored: boolean): Promise<void> {
  const { parts, memory } = context;
  const stops: Write[] = [];
  const starts: Write[] = [];
  for (const worker of memory.ledger.all()) {
    if (worker.kill) {
      if (stored && worker.phase !== "stopping") stops.push(() => kill(context, worker));
    } else if (worker.drained) {
      if (worker.phase !== "stopping") stops.push(() => remove(context, worker.id));
    } else if (worker.pill) {
      if (worker.pillStored && !worker.pill.sent) stops.push(() => pill(context, worker));
    } else if (stored && worker.phase === "asked" && worker.acceptedAtMs === undefined) {
      starts.push(() => start(context, worker));
    }
  }
  const removals = Array.from(memory.ledger.toRemove, (id) => () => remove(context, id));
  const untilMs = parts.clock.monotonicMs() + WRITE_WINDOW_MS;
  await pLimit(WRITES_AT_ONCE).map([...stops, ...starts, ...removals], (write) =>
    parts.lease.isHeld() && parts.clock.monotonicMs() < untilMs ? write() : undefined,
  );
}

function about({ id, pool, node }: TrackedWorker): { worker: string; pool: string; node: string } {
  return { worker: id, pool, node };
}

async function start(context: Context, worker: TrackedWorker): Promise<void> {
  const { parts, memory, warnings, nowMs, settings, emit } = context;
  const pool = memory.pool(worker.pool, nowMs);
  const { id, node, shape, revision } = worker;
  try {
    if (!pool.spec) throw new Error(pool.problem);
    const env = { ...pool.spec.env, ...parts.workerEnv(pool.spec, id, node) };
    await parts.cluster.start({ id, pool: pool.spec, node, shape, revision, env });
    worker.acceptedAtMs = nowMs;
    emit({ type: "worker-started", ...about(worker), reason: worker.reason });
  } catch (error) {
    warnings.raise(`starting ${pool.name}`, `A worker of ${pool.name} cannot be started: ${messageOf(error)}`);
    // The reply may have been lost, so it is asked for again under the same id before it is given up.
    if (nowMs - (worker.askedAtMs ?? nowMs) < provingTimeMs(settings)) return;
    memory.ledger.forget(worker);
    fail(context, pool, worker, `worker ${id} cannot be started: ${messageOf(error)}`);
  }
}

async function pill({ parts, memory, warnings, emit }: Context, worker: TrackedWorker): Promise<void> {
  if (!worker.pill) return;
  try {
    await parts.cluster.pill(worker.id);
    worker.pill.sent = true;
    memory.dirty = true;
    emit({ type: "worker-pilled", ...about(worker), reason: worker.pill.reason });
  } catch (error) {
    // Before its process exists there is nothing to deliver a pill to.
    if (worker.phase !== "running") return;
    warnings.raise(`pilling ${worker.id}`, `The pill for ${worker.id} was not delivered: ${messageOf(error)}`);
  }
}

async function kill({ parts, memory, warnings, emit }: Context, worker: TrackedWorker): Promise<void> {
  if (!worker.kill) return;
  const { reason, cause, lostMs, sent } = worker.kill;
  try {
    await parts.cluster.kill(worker.id);
    if (sent) return;
    worker.kill.sent = true;
    memory.dirty = true;
    emit({ type: "worker-killed", ...about(worker), reason, cause, lostMs });
    await parts.queues.workerEnded?.(worker.id, "killed");
  } catch (error) {
    warnings.raise(`killing ${worker.id}`, `Worker ${worker.id} could not be killed: ${messageOf(error)}`);
  }
}

async function remove({ parts, memory, warnings }: Context, id: string): Promise<void> {
  try {
    await parts.cluster.remove(id);
    memory.ledger.toRemove.delete(id);
  } catch (error) {
    warnings.raise("removing", `The job of ${id} could not be deleted: ${messageOf(error)}`);
  }
}
