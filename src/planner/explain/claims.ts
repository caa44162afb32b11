import { counted, formatDuration, formatResources } from "../../model/format.js";
import type { Outcome } from "../../model/plan.js";
import { times } from "../../model/resources.js";
import type { Draft, DraftNode } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { canHost } from "../policy/can-host.js";
import { sizeToStartInTime } from "../policy/demand.js";
import { isShared, RIGHTS, rightTo } from "../policy/may-stop.js";
import { reactionMs } from "../policy/wait-target.js";

export type Verdict = Pick<Outcome, "limit" | "reason" | "remedy">;

const MOST_NAMED = 3;

/** Says how wait targets, teams and blocked jobs bear on a pool's size. */
export class ClaimExplainer {
  /** Empty where there is no such claim, which spares looking at every node for every pool. */
  readonly #poolsByNode = new Map<DraftNode, ReadonlySet<DraftPool>>();

  constructor({ pools, blockedJobs, nodes }: Draft) {
    if (![...pools, ...blockedJobs].some(claimOf)) return;
    for (const node of nodes) this.#poolsByNode.set(node, new Set(node.placements.map(({ pool }) => pool)));
  }

  /** `verdict` is what the pool's tasks, its limits and the nodes alone would say. */
  explain(pool: DraftPool, verdict: Verdict): Verdict {
    const cause = atTeamMax(pool) ?? (verdict.limit === "share" ? this.#crowdedOut(pool) : undefined) ?? verdict;
    const { maxWaitMs, pinned } = pool.spec;
    return maxWaitMs === undefined || pinned !== undefined ? cause : withWaitTarget(pool, maxWaitMs, cause);
  }

  /** Where other pools have nothing on its nodes by the goal alone, its share is not what limits it. */
  #crowdedOut(pool: DraftPool): Verdict | undefined {
    const claims = new Set<string>();
    for (const [node, others] of this.#poolsByNode) {
      if (!canHost(node.spec, pool.spec)) continue;
      for (const other of others) {
        if (other === pool) continue;
        if (isShared(other, other.count)) return undefined;
        const claim = claimOf(other);
        if (claim) claims.add(claim);
      }
    }
    if (claims.size === 0) return undefined;
    const named = [...claims].slice(0, MOST_NAMED);
    if (claims.size > MOST_NAMED) named.push(`${claims.size - MOST_NAMED} more`);
    return {
      limit: "share",
      reason: `the other room that it could use is held for ${new Intl.ListFormat("en").format(named)}`,
      remedy: "Add nodes, or give it a claim of its own: a min, a team with a share, or a maxWait.",
    };
  }
}

/** The claim, of those that come between `min` and the goal, by which the pool holds its last room. */
function claimOf(pool: DraftPool): string | undefined {
  const { spec, count, demand } = pool;
  const right = rightTo(pool, count);
  if (count === 0 || right < RIGHTS["blocked-job"]) return undefined;
  if (pool.blockedJob) return `the blocked job ${spec.name}`;
  if (right === RIGHTS["team-share"]) return `the share of team ${spec.team}`;
  if (count > demand.onTime.keep) return undefined;
  if (spec.maxWaitMs !== undefined) return `the wait target of ${spec.name}`;
  return `the ${spec.dueInMs === undefined ? "spare workers" : "due time"} of ${spec.name}`;
}

function atTeamMax({ spec, count, teamLimit }: DraftPool): Verdict | undefined {
  if (teamLimit === undefined || count < teamLimit) return undefined;
  return {
    limit: "team-max",
    reason: `the max of team ${spec.team} leaves it ${counted(teamLimit, "worker")}`,
    remedy: `Raise teams.${spec.team}.max.`,
  };
}

function withWaitTarget(pool: DraftPool, maxWaitMs: number, cause: Verdict): Verdict {
  const { spec, count, demand } = pool;
  const target = `its wait target of ${formatDuration(maxWaitMs)}`;
  const needed = sizeToStartInTime(spec, pool.workers).get;
  if (count < needed) {
    const shortfall = `${target} needs ${counted(needed, "worker")}, and it has ${count}`;
    if (count >= spec.max && cause.limit !== "cap")
      return { limit: "max", reason: `${shortfall}, its max`, remedy: `Raise its max to ${needed}.` };
    if (cause.limit !== "share") return { ...cause, reason: `${shortfall}: ${cause.reason}` };
    const room = formatResources(times(spec.shape, needed - count));
    return {
      limit: "share",
      reason: `${shortfall}: ${cause.reason}`,
      remedy: `Add nodes with ${room}, or allow a longer maxWait. Among pools with targets, a higher weight gets more.`,
    };
  }
  const { oldestWaitMs = 0 } = spec;
  if (oldestWaitMs > maxWaitMs) {
    const missed = `${target} is missed: its oldest task has waited ${formatDuration(oldestWaitMs)}`;
    if (cause.limit === "cap" || cause.limit === "kill-budget")
      return { ...cause, reason: `${missed}, and ${cause.reason}` };
    if (cause.limit === "draining-room") {
      const remedy = "Set spare to keep workers warm for a sudden rise, or add a node.";
      return { ...cause, reason: `${missed}, and ${cause.reason}`, remedy };
    }
    const reaction = formatDuration(reactionMs(spec));
    return {
      limit: "wait-target",
      reason: `${missed}. It grows to ${counted(count, "worker")}, but a new one takes about ${reaction} to come`,
      remedy: `Set spare to keep workers warm for a sudden rise, shorten its start-up, or allow a maxWait above ${reaction}.`,
    };
  }
  const isSizedByTarget = needed > 0 && count <= demand.onTime.keep && count > demand.minimum;
  if (!isSizedByTarget || cause.limit === "draining-room" || cause.limit === "cap") return cause;
  return {
    limit: "wait-target",
    reason: `${target} needs ${counted(needed, "worker")}, warm ones included`,
    remedy: "It grows if its tasks come faster or wait longer, and gives room back as they fall.",
  };
}
