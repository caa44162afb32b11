import { formatDuration } from "../model/format.js";
import type { Plan, Start, Stop } from "../model/plan.js";
import { fits, minus, type Resources } from "../model/resources.js";
import { lostWorkMs } from "../planner/force-kill.js";
import type { KillCause } from "./api.js";
import type { Context } from "./context.js";
import { TrackedWorker } from "./tracked-worker.js";

// Step 7, first half: decisions become entries in the ledger. They are stored, and only then sent to the cluster.

/** A pilled job that is still not placed after this many intervals has no process, however stale the list is. */
const INTERVALS_UNTIL_UNPLACED = 4;

export function intendPlan(context: Context, plan: Plan): void {
  for (const stop of plan.stop) intendStop(context, stop);
  for (const start of plan.start) reserve(context, start);
}

function intendStop(context: Context, { worker: id, how, reason, forced }: Stop): void {
  const { memory, nowMs } = context;
  const worker = memory.ledger.get(id);
  if (!worker) return;
  if (worker.phase === "reserved") {
    memory.ledger.forget(worker);
  } else if (how === "kill") {
    intendKill(context, worker, forced ? "force-kill" : "direct", reason);
  } else if (!worker.isLeaving) {
    worker.pill = { atMs: nowMs, reason, sent: false };
    memory.dirty = true;
  }
}

function intendKill(
  { memory, settings, nowMs }: Context,
  worker: TrackedWorker,
  cause: KillCause,
  reason: string,
): void {
  if (worker.kill) return;
  const pool = memory.pool(worker.pool, nowMs);
  const lostMs = lostWorkMs(worker.toSnapshot(nowMs), pool.taskTimeMs, pool.sizing.concurrency);
  if (cause === "force-kill" && Number.isFinite(settings.forceKillBudget)) memory.killBudgetMs -= lostMs;
  worker.kill = { cause, reason, lostMs, sent: false };
  memory.dirty = true;
}

function reserve({ memory, parts, nowMs }: Context, { pool: name, node, reason, onTurn }: Start): void {
  const { shape, revision, estimates } = memory.pool(name, nowMs);
  if (!shape) return;
  const worker = new TrackedWorker(
    { id: parts.newWorkerId(name), pool: name, node, shape, revision },
    "reserved",
    nowMs,
  );
  worker.reason = reason;
  worker.onTurn = onTurn ?? false;
  worker.completedBefore = estimates.completed;
  memory.ledger.add(worker);
}

/** Rule 7: a pill waits for `tasks.max-duration`, and no longer. */
export function enforcePills(context: Context): void {
  const { memory, settings, nowMs } = context;
  for (const worker of memory.ledger.all()) {
    const { pill } = worker;
    if (!pill) continue;
    const waitedMs = nowMs - pill.atMs;
    if (waitedMs >= settings.maxDurationMs) {
      intendKill(
        context,
        worker,
        "max-duration",
        `it has not exited ${formatDuration(settings.maxDurationMs)} after its pill`,
      );
    } else if (worker.phase === "waiting" && waitedMs >= INTERVALS_UNTIL_UNPLACED * settings.intervalMs) {
      intendKill(context, worker, "not-started", pill.reason);
    }
  }
}

/** Asks for each reserved worker whose room is free now. Neither cluster reserves room, so we wait for it ourselves. */
export function claimReservedRoom(context: Context, startLimit: number): void {
  const { memory, nowMs } = context;
  const room = new Map<string, Resources>();
  for (const node of memory.nodes)
    if (node.eligible && !node.draining) room.set(node.id, minus(node.capacity, node.foreign));
  const take = ({ node, shape }: TrackedWorker): void => {
    const free = room.get(node);
    if (free) room.set(node, minus(free, shape));
  };
  const launched = new Map<string, number>();
  const launch = (worker: TrackedWorker): void => {
    take(worker);
    launched.set(worker.pool, (launched.get(worker.pool) ?? 0) + 1);
  };
  const reserved: TrackedWorker[] = [];
  for (const worker of memory.ledger.all()) {
    if (worker.phase === "reserved") reserved.push(worker);
    else launch(worker);
  }
  const rank = ({ onTurn, pool }: TrackedWorker): number => (onTurn ? 0 : launched.has(pool) ? 2 : 1);
  let allowed = startLimit;
  for (const worker of reserved.sort((a, b) => rank(a) - rank(b))) {
    const pool = memory.pool(worker.pool, nowMs);
    const free = room.get(worker.node);
    if (!free || pool.problem !== undefined || pool.revision !== worker.revision || memory.isPaused(pool)) {
      memory.ledger.forget(worker);
    } else if (allowed > 0 && fits(worker.shape, free) && (launched.get(pool.name) ?? 0) < pool.sizing.max) {
      allowed--;
      launch(worker);
      worker.phase = "asked";
      worker.askedAtMs = nowMs;
      if (pool.errorMode.on) pool.errorMode.on.probes++;
      memory.dirty = true;
    } else if (worker.onTurn) {
      // Others were stopped or killed for this one, so nothing else may slip into the room as it comes free.
      take(worker);
    }
  }
}
