import { formatDuration } from "../../model/format.js";
import type { Plan, Start, Stop } from "../../model/plan.js";
import { lostWorkMs } from "../../planner/force-kill.js";
import type { KillCause } from "../api.js";
import type { Context } from "../context.js";
import { READS_UNTIL_SURE } from "../state/ledger.js";
import { TrackedWorker } from "../state/tracked-worker.js";

// Decisions become entries in the ledger. They are stored, and only then sent to the cluster.

export function intendPlan(context: Context, plan: Plan): void {
  for (const stop of plan.stop) intendStop(context, stop);
  for (const start of plan.start) reserve(context, start);
}

function intendStop(context: Context, { worker: id, how, reason, forced }: Stop): void {
  const worker = context.memory.ledger.get(id);
  if (!worker) return;
  if (worker.phase === "reserved") context.memory.ledger.forget(worker);
  else if (how === "kill") intendKill(context, worker, forced ? "force-kill" : "direct", reason);
  else intendPill(context, worker, reason);
}

export function intendPill({ memory, nowMs }: Context, worker: TrackedWorker, reason: string): void {
  if (worker.isLeaving) return;
  worker.pill = { atMs: nowMs, reason, sent: false };
  memory.dirty = true;
}

function intendKill(context: Context, worker: TrackedWorker, cause: KillCause, reason: string): void {
  const { memory, settings, nowMs } = context;
  if (worker.kill) return;
  const pool = memory.pool(worker.pool);
  const lostMs = lostWorkMs(worker.toSnapshot(nowMs), pool.taskTimeMs, pool.sizing.concurrency);
  if (cause === "force-kill" && Number.isFinite(settings.forceKillBudget)) memory.killBudgetMs -= lostMs;
  worker.kill = { cause, reason, lostMs, sent: false };
  memory.dirty = true;
}

function reserve({ memory, parts, nowMs }: Context, { pool, node, reason, onTurn = false }: Start): void {
  const { shape, revision, estimates } = memory.pool(pool);
  if (!shape) return;
  const worker = new TrackedWorker({ id: parts.newWorkerId(pool), pool, node, shape, revision }, "reserved", nowMs);
  worker.reason = reason;
  worker.onTurn = onTurn;
  worker.completedBefore = estimates.completed;
  memory.ledger.add(worker);
}

/** A pill waits for `tasks.max-duration` and no longer. A job that was never placed has no process to take one. */
export function limitPills(context: Context): void {
  const { memory, settings, nowMs } = context;
  for (const worker of memory.ledger.all()) {
    const { pill } = worker;
    if (!pill) continue;
    const seenUnplaced = pill.sent && worker.phase === "waiting" && worker.missedReads === 0;
    worker.readsUnplaced = seenUnplaced ? worker.readsUnplaced + 1 : 0;
    if (worker.readsUnplaced >= READS_UNTIL_SURE) {
      intendKill(context, worker, "not-started", pill.reason);
    } else if (nowMs - pill.atMs >= settings.maxDurationMs) {
      const reason = `it has not exited ${formatDuration(settings.maxDurationMs)} after its pill`;
      intendKill(context, worker, "max-duration", reason);
    }
  }
}
