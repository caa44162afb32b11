import { counted, formatDuration, formatResources } from "../model/format.js";
import type { Outcome } from "../model/plan.js";
import { fits, minus } from "../model/resources.js";
import { taskCount } from "./demand.js";
import type { Draft } from "./draft.js";
import { turnAfterMs } from "./guarantees.js";
import { backlogOf, KILL_WITHHELD } from "./reasons.js";
import { isBlocked } from "./retire.js";
import type { Tenant } from "./tenant.js";

type Verdict = Pick<Outcome, "limit" | "reason" | "remedy">;

/** Says for each pool what keeps it from being larger, and what would change that. */
export function outcomes(draft: Draft): Outcome[] {
  const blocked = new Map<Tenant, number>();
  for (const { seats } of draft.sites) {
    for (const seat of seats) {
      const waits = seat.why?.kind !== "force-kill" && isBlocked(seat);
      if (waits) blocked.set(seat.tenant, (blocked.get(seat.tenant) ?? 0) + 1);
    }
  }
  return draft.tenants.map((tenant) => {
    const { pool, count, demand } = tenant;
    const verdict =
      heldBy(tenant) ?? waitingFor(tenant, blocked.get(tenant) ?? 0) ?? shortOf(draft, tenant) ?? satisfied(tenant);
    const need = demand.held ? count : Math.max(pool.min, Math.ceil(taskCount(pool) / pool.concurrency));
    return { pool: pool.name, target: count, need, ...verdict };
  });
}

function heldBy({ pool, demand }: Tenant): Verdict | undefined {
  if (pool.paused) return { limit: "paused", reason: "paused by an operator", remedy: "Resume it." };
  if (pool.excluded !== undefined) {
    return {
      limit: "excluded",
      reason: `excluded: ${pool.excluded}`,
      remedy: "Mend the cause; the pool then scales again by itself.",
    };
  }
  if (!demand.held) return undefined;
  return {
    limit: "unknown-figures",
    reason: `held, because its queue's figures are unknown${pool.unknown ? `: ${pool.unknown}` : ""}`,
    remedy: "Restore the queue source; `poolwright check` tests it. `fallback` sets a floor meanwhile.",
  };
}

function waitingFor({ pool, killWithheld }: Tenant, blocked: number): Verdict | undefined {
  if (killWithheld) {
    return {
      limit: "kill-budget",
      reason: `no worker for ${formatDuration(pool.starvedForMs)}; ${KILL_WITHHELD}`,
      remedy: "Wait for running tasks to end, or raise scaling.force-kill-budget.",
    };
  }
  if (blocked === 0) return undefined;
  return {
    limit: "draining-room",
    reason: `room for ${counted(blocked, "worker")} comes free when the workers that are leaving have gone`,
    remedy: "Wait for their tasks to end, or add a node.",
  };
}

function shortOf(draft: Draft, tenant: Tenant): Verdict | undefined {
  const { pool, count, demand } = tenant;
  if (count >= demand.ceiling) return undefined;
  const clearsBacklog = (before: string): Verdict => ({
    limit: "hysteresis",
    reason: `its own workers clear its ${counted(pool.ready ?? 0, "ready task")} before ${before}`,
    remedy: "It grows if the backlog does. A shorter start-up or scaling.scale-after makes it less patient.",
  });
  if (!tenant.wantsMore) return clearsBacklog("a new one would be up");
  const unplaceable = whyNoNodeFits(draft, tenant);
  if (unplaceable) return unplaceable;
  const share = (reason: string, remedy: string): Verdict => ({ limit: "share", reason, remedy });
  if (count === 0) {
    return share(
      `the room that it could use is held by workers that cannot give way now, such as other pools' only ones; it may take a turn after ${formatDuration(turnAfterMs(draft))} without a worker`,
      "Add a node, so that the first workers of all pools fit at once.",
    );
  }
  const noRoom = `no node has ${formatResources(pool.shape)} free`;
  if (!draft.tenants.some((other) => other !== tenant && other.count > 0)) {
    return share(`it has all the room that it can use: ${noRoom}`, "Add nodes, or make its workers smaller.");
  }
  if (count >= demand.floor && tenant.isPatient && (pool.ready ?? 0) > 0)
    return clearsBacklog("a switch would pay off");
  return share(
    `${noRoom}, and it has its share: ${backlogOf(tenant)}`,
    "Add nodes, or raise its weight or min to take room from other pools.",
  );
}

function whyNoNodeFits(draft: Draft, tenant: Tenant): Verdict | undefined {
  const { shape } = tenant.pool;
  const usable = draft.snapshot.nodes.filter((node) => tenant.mayUse(node));
  if (usable.some(({ capacity, foreign }) => fits(shape, minus(capacity, foreign)))) return undefined;
  const verdict = (reason: string, remedy: string): Verdict => ({ limit: "no-node-fits", reason, remedy });
  if (!draft.snapshot.nodes.some(({ eligible, draining }) => eligible && !draining)) {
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

function satisfied({ pool, count, demand }: Tenant): Verdict {
  if (pool.pinned !== undefined) {
    return {
      limit: "pinned",
      reason: `pinned at ${counted(demand.most, "worker")} by an operator`,
      remedy: "Unpin it.",
    };
  }
  const tasks = taskCount(pool);
  if (tasks > count * pool.concurrency && count >= pool.max) {
    return {
      limit: "max",
      reason: `at its max of ${pool.max}, with ${counted(tasks, "task")}`,
      remedy: "Raise its max.",
    };
  }
  if (tasks > count * pool.concurrency && count >= (pool.saturatedAt ?? Number.POSITIVE_INFINITY)) {
    return {
      limit: "saturation",
      reason: `held at ${counted(count, "worker")}, because more did not raise its throughput, or to see whether they do`,
      remedy: "Look for something that its workers share, such as a database. It is tried with more again later.",
    };
  }
  const spare = count > demand.need ? "; spare workers go once the observed window has passed" : "";
  const min = count > 0 && count === pool.min ? `, and its min is ${pool.min}` : "";
  return {
    limit: "tasks",
    reason: `it has ${tasks === 0 ? "no tasks" : counted(tasks, "task")}${min}${spare}`,
    remedy: "It grows when tasks arrive.",
  };
}
