import { counted, formatDuration } from "../../model/format.js";
import type { Outcome } from "../../model/plan.js";
import type { Draft } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { hasStream, sizeToStartInTime, taskCount } from "../policy/demand.js";
import { drainWaits } from "../policy/drain.js";
import { growthLimit } from "../policy/may-grow.js";
import { ClaimExplainer, type Verdict } from "./claims.js";
import { atMaxPerNode, hasAllItsRoom, hasItsShare, hasRivals, whyNoFirstWorker, whyNoNodeFits } from "./no-room.js";
import { KILL_WITHHELD, roomTakenOn } from "./reasons.js";

type Draining = NonNullable<Outcome["draining"]>;

/** Says for each pool what keeps it from being larger, and what would change that. */
export function outcomes(draft: Draft): Outcome[] {
  const drainingRoom = waitsByPool(draft);
  const lostRoom = draft.nodes.flatMap(({ stopped }) => stopped.filter(({ why }) => why?.kind === "room-taken"));
  const lostRoomOn = new Map(lostRoom.map(({ pool, node }) => [pool, node]));
  const claims = new ClaimExplainer(draft);
  return draft.pools.map((pool) => {
    const { spec, count, demand } = pool;
    const draining = drainingRoom.get(pool);
    const shortage = (): Verdict | undefined => {
      // Room that is draining is not the cause where the pool lacks what it is owed even with that room.
      const lasting = count < demand.floor && !pool.killWithheld ? shortOf(draft, pool) : undefined;
      const verdict = lasting ?? waitingFor(pool, draining) ?? shortOf(draft, pool);
      const node = lostRoomOn.get(pool);
      return verdict && node ? { ...verdict, reason: `${roomTakenOn(node)}; ${verdict.reason}` } : verdict;
    };
    const verdict = heldBy(pool) ?? claims.explain(pool, shortage() ?? satisfied(pool));
    const forTasks = Math.max(spec.min, Math.ceil(taskCount(spec) / spec.concurrency) + (spec.spare ?? 0));
    const toStartInTime = spec.pinned === undefined ? sizeToStartInTime(spec, pool.workers).get : 0;
    const need = demand.held ? count : Math.max(forTasks, demand.onTime.get, toStartInTime, demand.active ? 1 : 0);
    return { pool: spec.name, target: count + pool.outgoing, need, ...verdict, ...(draining && { draining }) };
  });
}

function waitsByPool(draft: Draft): Map<DraftPool, Draining> {
  const waits = new Map<DraftPool, Draining>();
  for (const { placement, waitMs } of draft.nodes.flatMap(drainWaits)) {
    if (placement.why?.kind === "force-kill") continue;
    const { workers = 0, meanWaitMs = 0 } = waits.get(placement.pool) ?? {};
    waits.set(placement.pool, { workers: workers + 1, meanWaitMs: (meanWaitMs * workers + waitMs) / (workers + 1) });
  }
  return waits;
}

function heldBy({ spec, demand }: DraftPool): Verdict | undefined {
  if (spec.paused) return { limit: "paused", reason: "paused by an operator", remedy: "Resume it." };
  if (spec.excluded !== undefined) {
    return {
      limit: "excluded",
      reason: `excluded: ${spec.excluded}`,
      remedy: "Mend the cause; the pool then scales again by itself.",
    };
  }
  if (!demand.held) return undefined;
  return {
    limit: "unknown-figures",
    reason: `held, because its queue's figures are unknown${spec.unknown ? `: ${spec.unknown}` : ""}`,
    remedy: "Restore the queue source; `poolwright check` tests it. `fallback` sets a floor meanwhile.",
  };
}

function waitingFor({ spec, killWithheld }: DraftPool, draining: Draining | undefined): Verdict | undefined {
  if (killWithheld) {
    return {
      limit: "kill-budget",
      reason: `no worker for ${formatDuration(spec.starvedForMs)}; ${KILL_WITHHELD}`,
      remedy: "Wait for running tasks to end, or raise scaling.force-kill-budget.",
    };
  }
  if (!draining) return undefined;
  return {
    limit: "draining-room",
    reason: `room for ${counted(draining.workers, "worker")} comes free when the workers that are leaving have gone, in about ${formatDuration(draining.meanWaitMs)}${draining.workers > 1 ? " on average" : ""}`,
    remedy: "Wait for their tasks to end, or add a node.",
  };
}

function shortOf(draft: Draft, pool: DraftPool): Verdict | undefined {
  const { spec, count, demand } = pool;
  const limit = growthLimit(pool);
  if (limit === "grow-limit") return undefined;
  const clearsBacklog = (before: string): Verdict => ({
    limit: "hysteresis",
    reason: `its own workers clear its ${counted(spec.ready ?? 0, "ready task")} before ${before}`,
    remedy: "It grows if the backlog does. A shorter start-up or scaling.scale-after makes it grow sooner.",
  });
  if (limit === "outruns-startup") return clearsBacklog("a new one would be up");
  const unplaceable = whyNoNodeFits(draft, pool) ?? atMaxPerNode(draft, pool);
  if (unplaceable) return unplaceable;
  if (draft.steps.ranOut) return PARTIAL_PLAN;
  if (count === 0) return whyNoFirstWorker(draft, pool);
  if (!hasRivals(draft, pool)) return hasAllItsRoom(draft, pool);
  const canWait = count >= demand.floor && pool.clearsBacklogSoon && (spec.ready ?? 0) > 0;
  return canWait ? clearsBacklog("a switch would pay off") : hasItsShare(draft, pool);
}

const PARTIAL_PLAN: Verdict = {
  limit: "partial-plan",
  reason: "the planner reached its limit of work for one plan, so there may be room that it has not found yet",
  remedy: "Wait: the next plan goes on from this one. Fewer different worker shapes make plans quicker.",
};

function satisfied({ spec, count, outgoing, moving, demand }: DraftPool): Verdict {
  if (spec.pinned !== undefined) {
    const reason = `pinned at ${counted(spec.pinned, "worker")} by an operator`;
    if (spec.pinned <= spec.max) return { limit: "pinned", reason, remedy: "Unpin it." };
    return { limit: "max", reason: `${reason}, but its max is ${spec.max}`, remedy: "Raise its max, or unpin it." };
  }
  const tasks = taskCount(spec);
  const { cap, withheld = 0 } = spec;
  const wantsMore = tasks + withheld > count * spec.concurrency || spec.maxWaitMs !== undefined || Boolean(spec.spare);
  if (cap?.byCluster && count >= cap.workers && wantsMore) {
    const reason = `the cluster admits no more than ${counted(cap.workers, "worker")}: ${cap.cause}`;
    return { limit: "cap", reason, remedy: "Raise that quota. The pool then grows by itself." };
  }
  if (cap && count >= cap.workers && wantsMore) {
    return {
      limit: "cap",
      reason: `its queue gives work to no more than ${counted(cap.workers, "worker")}: ${cap.cause}`,
      remedy: "Raise that limit, in the broker or in the workers. The pool then grows by itself.",
    };
  }
  if (tasks > (count - (spec.spare ?? 0)) * spec.concurrency && count >= spec.max) {
    const warm = spec.spare ? ` and a spare of ${spec.spare}` : "";
    return {
      limit: "max",
      reason: `at its max of ${spec.max}, with ${counted(tasks, "task")}${warm}`,
      remedy: "Raise its max.",
    };
  }
  if (tasks > count * spec.concurrency && count >= (spec.saturatedAt ?? Number.POSITIVE_INFINITY)) {
    return {
      limit: "saturation",
      reason: `held at ${counted(count, "worker")}, because more did not raise its throughput, or to see whether they do`,
      remedy: "Look for something that its workers share, such as a database. It is tried with more again later.",
    };
  }
  const replaced = outgoing > 0 ? `; ${counted(outgoing, "worker")} must go once replaced` : "";
  const none = hasStream(spec) ? "a stream of tasks, none of them waiting now" : "no tasks";
  const spare = count - moving > demand.need ? "; spare workers go once the observed window has passed" : "";
  const moves = moving > 0 ? `; it moves ${counted(moving, "idle worker")}, so that nodes fall empty` : "";
  const held = withheld > 0 ? `, beside ${withheld} that consumers hold and do not run` : "";
  const warm = spec.spare ? `, and keeps ${spec.spare} spare` : "";
  const min = count > 0 && count === spec.min ? `, and its min is ${spec.min}` : "";
  return {
    limit: "tasks",
    reason: `it has ${tasks === 0 ? none : counted(tasks, "task")}${held}${min}${warm}${spare}${moves}${replaced}`,
    remedy: "It grows when tasks arrive.",
  };
}
