import { counted, formatDuration, formatResources } from "../../model/format.js";
import type { Outcome } from "../../model/plan.js";
import { fits } from "../../model/resources.js";
import type { Draft } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { accepts, canHost, isOpen } from "../policy/can-host.js";
import { taskCount } from "../policy/demand.js";
import { waitingForDrain } from "../policy/drain.js";
import { growthLimit } from "../policy/may-grow.js";
import { turnAfterMs } from "../policy/may-stop.js";
import { ClaimExplainer, type Verdict } from "./claims.js";
import { backlogOf, KILL_WITHHELD } from "./reasons.js";

/** Says for each pool what keeps it from being larger, and what would change that. */
export function outcomes(draft: Draft): Outcome[] {
  const waiting = new Map<DraftPool, number>();
  for (const { pool, why } of draft.nodes.flatMap(waitingForDrain)) {
    if (why?.kind !== "force-kill") waiting.set(pool, (waiting.get(pool) ?? 0) + 1);
  }
  const claims = new ClaimExplainer(draft);
  return draft.pools.map((pool) => {
    const { spec, count, demand } = pool;
    const verdict =
      heldBy(pool) ??
      claims.explain(pool, waitingFor(pool, waiting.get(pool) ?? 0) ?? shortOf(draft, pool) ?? satisfied(pool));
    const forTasks = Math.max(spec.min, Math.ceil(taskCount(spec) / spec.concurrency) + (spec.spare ?? 0));
    const need = demand.held ? count : Math.max(forTasks, demand.onTime.get);
    return { pool: spec.name, target: count, need, ...verdict };
  });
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

function waitingFor({ spec, killWithheld }: DraftPool, waiting: number): Verdict | undefined {
  if (killWithheld) {
    return {
      limit: "kill-budget",
      reason: `no worker for ${formatDuration(spec.starvedForMs)}; ${KILL_WITHHELD}`,
      remedy: "Wait for running tasks to end, or raise scaling.force-kill-budget.",
    };
  }
  if (waiting === 0) return undefined;
  return {
    limit: "draining-room",
    reason: `room for ${counted(waiting, "worker")} comes free when the workers that are leaving have gone`,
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
    remedy: "It grows if the backlog does. A shorter start-up or scaling.scale-after makes it less patient.",
  });
  if (limit === "outruns-startup") return clearsBacklog("a new one would be up");
  const unplaceable = whyNoNodeFits(draft, pool);
  if (unplaceable) return unplaceable;
  const share = (reason: string, remedy: string): Verdict => ({ limit: "share", reason, remedy });
  if (count === 0) {
    return share(
      `the room that it could use is held by workers that cannot give way now, such as other pools' only ones; it may take a turn after ${formatDuration(turnAfterMs(draft.snapshot.policy))} without a worker`,
      "Add a node, so that the first workers of all pools fit at once.",
    );
  }
  const noRoom = `no node has ${formatResources(spec.shape)} free`;
  if (!draft.pools.some((other) => other !== pool && other.count > 0)) {
    return share(`it has all the room that it can use: ${noRoom}`, "Add nodes, or make its workers smaller.");
  }
  if (count >= demand.floor && pool.clearsBacklogSoon && (spec.ready ?? 0) > 0)
    return clearsBacklog("a switch would pay off");
  return share(
    `${noRoom}, and it has its share: ${backlogOf(pool)}`,
    "Add nodes, or raise its weight or min to take room from other pools.",
  );
}

function whyNoNodeFits(draft: Draft, pool: DraftPool): Verdict | undefined {
  const { shape } = pool.spec;
  const usable = draft.snapshot.nodes.filter((node) => accepts(node, pool.spec));
  if (usable.some((node) => canHost(node, pool.spec))) return undefined;
  const verdict = (reason: string, remedy: string): Verdict => ({ limit: "no-node-fits", reason, remedy });
  if (!draft.snapshot.nodes.some(isOpen)) {
    return verdict("no node takes new workers", "Check the nodes' eligibility, and cluster.nodes.");
  }
  if (usable.length === 0) {
    return verdict("no eligible node matches its labels and constraints", "Check its `nodes`, and cluster.nodes.");
  }
  return usable.some(({ capacity }) => fits(shape, capacity))
    ? verdict(
        `other jobs and headroom leave no node with ${formatResources(shape)}`,
        "Free a node, or lower cluster.headroom.",
      )
    : verdict(
        `no node is as large as its worker: ${formatResources(shape)}`,
        "Make the worker smaller, or add a larger node.",
      );
}

function satisfied({ spec, count, demand }: DraftPool): Verdict {
  if (spec.pinned !== undefined) {
    return {
      limit: "pinned",
      reason: `pinned at ${counted(demand.keepLimit, "worker")} by an operator`,
      remedy: "Unpin it.",
    };
  }
  const tasks = taskCount(spec);
  const { cap, withheld = 0 } = spec;
  const wantsMore = tasks + withheld > count * spec.concurrency || spec.maxWaitMs !== undefined || Boolean(spec.spare);
  if (cap && count >= cap.workers && wantsMore) {
    return {
      limit: "cap",
      reason: `its queue gives work to no more than ${counted(cap.workers, "worker")}: ${cap.cause}`,
      remedy: "Raise that limit, in the broker or in the workers. The pool then grows by itself.",
    };
  }
  if (tasks > count * spec.concurrency && count >= spec.max) {
    return {
      limit: "max",
      reason: `at its max of ${spec.max}, with ${counted(tasks, "task")}`,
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
  const spare = count > demand.need ? "; spare workers go once the observed window has passed" : "";
  const held = withheld > 0 ? `, beside ${withheld} that consumers hold and do not run` : "";
  const warm = spec.spare ? `, and keeps ${spec.spare} spare` : "";
  const min = count > 0 && count === spec.min ? `, and its min is ${spec.min}` : "";
  return {
    limit: "tasks",
    reason: `it has ${tasks === 0 ? "no tasks" : counted(tasks, "task")}${held}${min}${warm}${spare}`,
    remedy: "It grows when tasks arrive.",
  };
}
