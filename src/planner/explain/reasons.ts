import { counted, formatDuration, formatResources } from "../../model/format.js";
import type { Stop } from "../../model/plan.js";
import type { DraftNode, Placement, Why } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { streamLoad, taskCount } from "../policy/demand.js";
import { workOffMs } from "../policy/value.js";

/** A stream that keeps this part of a pool busy is named, as the tasks alone would not explain the time. */
const NOTABLE_STREAM_SHARE = 0.25;

export const KILL_WITHHELD = "a force kill is withheld, because the kill budget is overdrawn";

export function nameOf({ spec }: DraftNode): string {
  return spec.name || spec.id || "the cluster";
}

export function roomTakenOn(node: DraftNode): string {
  return `another job has taken the room on ${nameOf(node)} that it was waiting for`;
}

/** `500 tasks, about 12m with 15 workers` */
export function backlogOf(pool: DraftPool): string {
  // A large plan says this of one pool thousands of times, and only once its count is final.
  pool.backlog ??= describeBacklog(pool);
  return pool.backlog;
}

function describeBacklog({ spec, count }: DraftPool): string {
  if (taskCount(spec) === 0) return "no tasks";
  const time = count > 0 ? `, about ${formatDuration(workOffMs(spec, count))} with ${counted(count, "worker")}` : "";
  const stream = time && streamLoad(spec) >= count * NOTABLE_STREAM_SHARE ? " and more coming" : "";
  return `${counted(taskCount(spec), "task")}${stream}${time}`;
}

/** The claim by which the pool gets its room, where `kind` does not say: the one that asks for the most. */
function floorOf({ spec, demand }: DraftPool, kind?: Why["kind"]): string {
  const { minimum, teamShare, onTime, floor } = demand;
  const isBy = (claim: Why["kind"], count: number): boolean => kind === claim || (!kind && count === floor);
  const isMinimum = isBy("floor", minimum);
  if (!isMinimum && isBy("team-share", teamShare)) {
    return `is owed ${counted(teamShare, "worker")} by the guaranteed share of team ${spec.team}`;
  }
  const workers = counted(isMinimum ? minimum : onTime.get, "worker");
  if (spec.excluded !== undefined) return "is in error mode, and tries one worker";
  if (spec.pinned !== undefined) return `is pinned at ${counted(spec.pinned, "worker")}`;
  if (demand.held) return `has unknown queue figures and a fallback of ${workers}`;
  if (isMinimum) return `has a min of ${workers}`;
  if (spec.maxWaitMs !== undefined)
    return `needs ${workers} to start its tasks within ${formatDuration(spec.maxWaitMs)}`;
  if (spec.dueInMs === undefined) return `needs ${workers} to keep ${spec.spare} spare`;
  if (spec.dueInMs < spec.taskTimeMs) return `can no longer finish on time, and needs ${workers} to end soonest`;
  return `needs ${workers} to finish within ${formatDuration(spec.dueInMs)}`;
}

export function startReason(placement: Placement): string {
  const { pool, why } = placement;
  const replaces = why && pool.outgoing > 0 ? `; ${counted(pool.outgoing, "worker")} must go once replaced` : "";
  return claimReason(placement) + replaces;
}

function claimReason({ pool, why }: Placement): string {
  const { name, starvedForMs } = pool.spec;
  if (why?.kind === "consolidate") {
    return `takes over from an idle worker of ${name}, so that node ${why.from.name ?? why.from.id} falls empty`;
  }
  if (why?.kind === "floor" || why?.kind === "team-share" || why?.kind === "on-time") {
    return `${name} ${floorOf(pool, why.kind)}`;
  }
  if (pool.demand.held || pool.count <= pool.demand.floor) return `${name} ${floorOf(pool)}`;
  switch (why?.kind) {
    case "first-worker":
      return `${name} has ${taskCount(pool.spec) > 0 ? counted(taskCount(pool.spec), "task") : "a stream of tasks"} and no worker`;
    case "turn":
    case "force-kill":
      return `${name} has had tasks and no worker for ${formatDuration(starvedForMs)}`;
    default:
      return `${name} has ${backlogOf(pool)}`;
  }
}

export function stopReason({ pool, why, node }: Placement, how: Stop["how"]): string {
  switch (why?.kind) {
    case "first-worker":
      return `makes room for the first worker of ${why.for.spec.name}${withheld(why.for, how)}`;
    case "turn":
    case "force-kill": {
      const starved = formatDuration(why.for.spec.starvedForMs);
      return `it is the turn of ${why.for.spec.name}, which has had no worker for ${starved}${withheld(why.for, how)}`;
    }
    case "floor":
    case "team-share":
    case "on-time":
      return `makes room for ${why.for.spec.name}, which ${floorOf(why.for, why.kind)}`;
    case "blocked-job":
      return `gives way to ${why.for.spec.name}, another owner's job that needs ${formatResources(why.for.spec.shape)}`;
    case "share":
      return `makes room for ${why.for.spec.name} (${backlogOf(why.for)}); ${pool.spec.name} has ${backlogOf(pool)}`;
    case "sooner":
      return "room for it is free sooner on another node";
    case "held-by-max":
      return "a max keeps it waiting for a draining worker, so it takes that room and leaves its own to others";
    case "no-room":
      return `it is waiting for room that ${nameOf(node)} does not have for it`;
    case "room-taken":
      return roomTakenOn(node);
    case "max-per-node":
      return `${pool.spec.name} is above its maxPerNode of ${pool.spec.maxPerNode} on ${nameOf(node)}`;
    default:
      return surplusReason(pool);
  }
}

/** The `direct` supervisor kills whatever the budget, so nothing is withheld from a worker that it stops. */
function withheld({ killWithheld }: DraftPool, how: Stop["how"]): string {
  return killWithheld && how === "pill" ? `; ${KILL_WITHHELD}` : "";
}

function surplusReason({ spec, demand, teamLimit }: DraftPool): string {
  if (teamLimit !== undefined)
    return `the max of team ${spec.team} leaves ${spec.name} ${counted(teamLimit, "worker")}`;
  if (spec.excluded !== undefined) return `${spec.name} is excluded: ${spec.excluded}`;
  if (spec.pinned === demand.keepLimit) return `${spec.name} is pinned at ${counted(demand.keepLimit, "worker")}`;
  if (demand.keepLimit === spec.max) return `${spec.name} is above its max of ${spec.max}`;
  if (spec.cap && demand.keepLimit >= spec.cap.workers) {
    const limiter = spec.cap.byCluster ? `the cluster gives ${spec.name}` : `the queue of ${spec.name} gives work to`;
    return `${limiter} no more than ${counted(spec.cap.workers, "worker")}: ${spec.cap.cause}`;
  }
  if (demand.keepLimit === spec.saturatedAt)
    return `${spec.name} gets no more done with over ${counted(demand.keepLimit, "worker")}`;
  const peak = Math.max(spec.peak, taskCount(spec));
  const had = peak === 0 ? "no tasks" : `at most ${counted(peak, "task")}`;
  return `${spec.name} has had ${had} in the observed window, and keeps ${counted(demand.keepLimit, "worker")}`;
}
