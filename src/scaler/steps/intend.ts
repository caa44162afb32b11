import { formatDuration } from "../../model/format.js";
import type { Plan, Start, Stop } from "../../model/plan.js";
import { lostWorkMs } from "../../planner/policy/may-stop.js";
import type { KillCause } from "../api.js";
import { type Context, currentMs } from "../context.js";
import { type TrackedWorker, WorkerRecord } from "../state/tracked-worker.js";
import { READS_UNTIL_SURE } from "../state/worker-tracker.js";

// Decisions become entries in the state. They are stored, and only then sent to the cluster.

export function intendPlan(context: Context, plan: Plan): void {
  for (const stop of plan.stop) intendStop(context, stop);
  for (const start of plan.start) reserve(context, start);
}

function intendStop(context: Context, { worker: id, how, reason, forced }: Stop): void {
  const worker = context.state.workers.get(id);
  if (!worker) return;
  if (worker.phase === "reserved") context.state.workers.forget(worker);
  else if (how === "kill") intendKill(context, worker, forced ? "force-kill" : "direct", reason);
  else intendPill(context, worker, reason);
}

export function intendPill(context: Context, worker: TrackedWorker, reason: string): void {
  if (worker.isLeaving) return;
  worker.orderPill(reason, currentMs(context));
  context.state.dirty = true;
}

function intendKill(context: Context, worker: TrackedWorker, cause: KillCause, reason: string): void {
  const { state, settings, nowMs } = context;
  if (worker.kill) return;
  const pool = state.pool(worker.pool);
  const lostMs = lostWorkMs(worker.toSnapshot(nowMs), pool.taskTimeMs, pool.sizing.concurrency);
  if (cause === "force-kill" && Number.isFinite(settings.forceKillBudget)) state.killBudgetMs -= lostMs;
  if (lostMs > 0) pool.markTaskKilled();
  worker.orderKill({ cause, reason, lostMs });
  state.dirty = true;
}

function reserve({ state, parts, nowMs }: Context, { pool, node, reason, ...start }: Start): void {
  const { shape, revision, estimates, isOwedATurn } = state.pool(pool);
  if (!shape) return;
  const onTurn = start.onTurn ?? (isOwedATurn && state.workers.of(pool).every(({ isLeaving }) => isLeaving));
  const identity = { id: parts.newWorkerId(pool), pool, node, shape, revision };
  state.workers.add(WorkerRecord.reserve(identity, { reason, onTurn, completedBefore: estimates.completed }, nowMs));
}

/** A pill waits for `tasks.max-duration` and no longer. A job that was never placed has no process to take one. */
export function limitPills(context: Context): void {
  const { state, settings, nowMs } = context;
  for (const worker of state.workers.all()) {
    const { pill } = worker;
    if (!pill) continue;
    worker.countReadSincePill();
    if (worker.readsUnplaced >= READS_UNTIL_SURE) {
      intendKill(context, worker, "not-started", pill.reason);
    } else if (pill.sent && nowMs - pill.atMs >= (worker.pillLimitMs ?? Number.POSITIVE_INFINITY)) {
      intendKill(context, worker, "force-kill", pill.reason);
    } else if (nowMs - pill.atMs >= settings.maxDurationMs) {
      const reason = `it has not exited ${formatDuration(settings.maxDurationMs)} after its pill`;
      intendKill(context, worker, "max-duration", reason);
    }
  }
}
