import { counted, formatDuration } from "../model/format.js";
import type { Stop } from "../model/plan.js";
import type { Worker } from "../model/snapshot.js";
import { taskCount } from "./demand.js";
import type { Draft, Seat } from "./draft.js";
import type { Tenant } from "./tenant.js";
import { workOffMs } from "./value.js";

export const KILL_WITHHELD = "a force kill is withheld, because the kill budget is overdrawn";

export function stopMethod(draft: Draft, worker: Worker): Stop["how"] {
  const mayKill = draft.tenantOf(worker)?.pool.interruptible && !worker.onTurn;
  return draft.snapshot.policy.supervisor === "direct" && mayKill ? "kill" : "pill";
}

/** `500 tasks, about 12m with 15 workers` */
export function backlogOf({ pool, count }: Tenant): string {
  if (taskCount(pool) === 0) return "no tasks";
  const time = count > 0 ? `, about ${formatDuration(workOffMs(pool, count))} with ${counted(count, "worker")}` : "";
  return `${counted(taskCount(pool), "task")}${time}`;
}

function floorOf({ pool, demand }: Tenant): string {
  const workers = counted(demand.floor, "worker");
  if (pool.excluded !== undefined) return "is in error mode, and tries one worker";
  if (pool.pinned !== undefined) return `is pinned at ${workers}`;
  if (demand.held) return `has unknown queue figures and a fallback of ${workers}`;
  if (pool.dueInMs === undefined || demand.floor <= pool.min) return `has a min of ${workers}`;
  if (pool.dueInMs < pool.taskTimeMs) return `can no longer finish on time, and needs ${workers} to end soonest`;
  return `needs ${workers} to finish within ${formatDuration(pool.dueInMs)}`;
}

export function startReason({ tenant, why }: Seat): string {
  const { name, starvedForMs } = tenant.pool;
  if (why?.kind === "floor" || tenant.demand.held || tenant.count <= tenant.demand.floor)
    return `${name} ${floorOf(tenant)}`;
  switch (why?.kind) {
    case "first-worker":
      return `${name} has ${counted(taskCount(tenant.pool), "task")} and no worker`;
    case "turn":
    case "force-kill":
      return `${name} has had tasks and no worker for ${formatDuration(starvedForMs)}`;
    default:
      return `${name} has ${backlogOf(tenant)}`;
  }
}

export function stopReason({ tenant, why, site }: Seat): string {
  switch (why?.kind) {
    case "first-worker":
      return `makes room for the first worker of ${why.for.pool.name}${withheld(why.for)}`;
    case "turn":
    case "force-kill": {
      const starved = formatDuration(why.for.pool.starvedForMs);
      return `it is the turn of ${why.for.pool.name}, which has had no worker for ${starved}${withheld(why.for)}`;
    }
    case "floor":
      return `makes room for ${why.for.pool.name}, which ${floorOf(why.for)}`;
    case "share":
      return `makes room for ${why.for.pool.name} (${backlogOf(why.for)}); ${tenant.pool.name} has ${backlogOf(tenant)}`;
    case "sooner":
      return "room for it is free sooner on another node";
    case "no-room":
      return `it is waiting for room that ${site.node.name || site.node.id || "the cluster"} does not have for it`;
    default:
      return surplusReason(tenant);
  }
}

function withheld({ killWithheld }: Tenant): string {
  return killWithheld ? `; ${KILL_WITHHELD}` : "";
}

function surplusReason({ pool, demand }: Tenant): string {
  if (pool.excluded !== undefined) return `${pool.name} is excluded: ${pool.excluded}`;
  if (pool.pinned !== undefined) return `${pool.name} is pinned at ${counted(demand.most, "worker")}`;
  if (demand.most === pool.max) return `${pool.name} is above its max of ${pool.max}`;
  if (demand.most === pool.saturatedAt)
    return `${pool.name} gets no more done with over ${counted(demand.most, "worker")}`;
  const peak = Math.max(pool.peak, taskCount(pool));
  const had = peak === 0 ? "no tasks" : `at most ${counted(peak, "task")}`;
  return `${pool.name} has had ${had} in the observed window, and keeps ${counted(demand.most, "worker")}`;
}
