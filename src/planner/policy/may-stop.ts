import type { Stop } from "../../model/plan.js";
import { TOLERANCE } from "../../model/resources.js";
import type { Policy, Pool, Worker } from "../../model/snapshot.js";
import { BUSY_RANK, type Draft, isOnTurn, isPending, mayBeBusy, type Placement, stopRank, type Why } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import {
  KILL_COST_MS,
  LEAVING_KILL_COST_MS,
  MISSED,
  REPLAN_MARGIN,
  SETTLING_SLACK,
  SWITCH_MARGIN,
  TURN_AFTER_SCALE_AFTERS,
  WAIT_TARGET,
} from "../tuning.js";
import { drainMs } from "./drain-time.js";
import { inValue } from "./value.js";

// Throughout, `k` says which of its pool's workers a placement is, counted from the first: 1 is the last one to go.

/** On whose behalf, and by what right, room is asked for. The strongest right is listed first. */
export interface Claim {
  readonly for: DraftPool;
  readonly kind:
    | "turn" // a first worker for a pool that has starved: it may take another pool's last
    | "relocation" // the same, on condition that the other pool gets a worker elsewhere
    | "first-worker"
    | "floor" // `min` or a pin
    | "blocked-job"
    | "team-share"
    | "on-time" // a wait target, `spare` or a due time
    | "share" // the goal
    | "sooner"; // a worker that has room already, but has to wait for it
  /** Treat workers that hold no room yet as the next plan will, once they run. */
  readonly asIfLaunched?: boolean;
  /** Go a little past the switching margin, so that what is left stays clear of it. */
  readonly pastMargin?: boolean;
}

/** The order in which workers are given up: any number of an earlier tier go before one of a later tier. */
export const TIER = { spare: 0, needed: 1, last: 2 } as const;

/** Amounts compare only within one tier and one claim. */
export interface StopCost {
  readonly tier: (typeof TIER)[keyof typeof TIER];
  readonly amount: number;
}

/** Whether the worker may be stopped for the claim. */
export function mayStop(draft: Draft, claim: Claim, placement: Placement, k: number): boolean {
  return (
    placement.pool !== claim.for &&
    isStoppable(placement) &&
    outranks(claim, placement, k) &&
    isWorthStoppingNow(draft, claim, placement, k)
  );
}

/** What stopping the worker for the claim costs, or nothing if it may not be stopped. */
export function stopCost(draft: Draft, claim: Claim, placement: Placement, k: number): StopCost | undefined {
  if (!mayStop(draft, claim, placement, k)) return undefined;
  const { pool, worker } = placement;
  if (claim.kind === "sooner") return { tier: TIER.spare, amount: pool.size };
  if (claim.kind === "share") return lostValue(draft, claim, placement, k);
  const waitMs = usualWaitMs(draft, claim.for) + drainMs(worker, pool.spec);
  return { tier: isLastWorker(pool, k) ? TIER.last : TIER.needed, amount: disturbance(claim, placement, k) * waitMs };
}

/** A claim to a share treats those of a pool's stoppable workers alike that have the same standing, from 0 up. */
export function standingOf(placement: Placement): number {
  return isOnTurn(placement) || placement.pool.isOverdue(placement.worker) ? STANDINGS - 1 : stopRank(placement);
}

export const STANDINGS = BUSY_RANK + 2;

/** Whether the worker may be stopped at all, even as surplus. */
export function isUnderOurControl(worker: Worker | undefined, pool: Pool | undefined): boolean {
  return !worker?.fixed && !pool?.paused;
}

/** Whether any claim could have the worker's room. */
export function isStoppable(placement: Placement): boolean {
  const { worker, pool } = placement;
  if (!isUnderOurControl(worker, pool.spec)) return false;
  if (!isOnTurn(placement)) return true;
  // A pill lets a busy worker finish the task that its turn is for, if that task is worth a start-up.
  const { taskTimeMs, startupMs } = pool.spec;
  return worker?.state === "busy" && (worker.busyForMs ?? startupMs) + taskTimeMs >= startupMs;
}

/** The order of claims: whether this one is stronger than the one by which the worker has its room. */
export function outranks(claim: Claim, placement: Placement, k: number): boolean {
  const { pool } = placement;
  // A replacement is no reason to disturb a held pool: the old worker can go first instead.
  if (claim.for.outgoing > 0 && pool.demand.held) return false;
  if (claim.kind === "sooner") return pool.isSpare(k);
  if (claim.kind === "turn") {
    // A last worker is spared if it is itself only just coming to a pool that has starved for as long.
    const isOrdinary = !isOnTurn(placement) && !isLastWorker(pool, k);
    return isOrdinary || !isPending(placement) || pool.spec.starvedForMs < claim.for.spec.starvedForMs;
  }
  if (isOnTurn(placement)) return false;
  if (claim.kind === "relocation") return true;
  // Only a pool that is known to have tasks may disturb a held one.
  if (claim.kind === "first-worker" && !claim.for.demand.held) return !isLastWorker(pool, k);
  if (claim.kind === "share") return isShared(pool, k);
  if (claim.for.blockedJob?.exceptPools?.includes(pool.spec.name)) return false;
  const claimed = RIGHTS[claim.kind === "first-worker" ? "floor" : claim.kind];
  const holds = rightTo(pool, k);
  if (claimed !== holds || holds !== RIGHTS["on-time"]) return claimed < holds;
  // A need that creeps up would otherwise take each of the other's new workers before it had done a task.
  if (placement.worker?.state === "starting") return false;
  // Where not all can be on time, they share by weight. Neither may end up with less than the other, or they would flap.
  const part = (other: DraftPool, workers: number): number => (workers * other.size) / other.spec.weight;
  return part(claim.for, claim.for.count + 1) <= part(pool, k - 1) + TOLERANCE;
}

/** The rights by which room is held or asked for, the strongest first. */
export const RIGHTS = {
  "first-worker": 1,
  floor: 2,
  "blocked-job": 3,
  "team-share": 4,
  "on-time": 5,
  share: 6,
} as const;

/** The strongest right by which the pool has its `k`-th worker. */
export function rightTo(pool: DraftPool, k: number): number {
  const { held, minimum, teamShare, onTime } = pool.demand;
  if (pool.blockedJob) return RIGHTS["blocked-job"];
  if (isLastWorker(pool, k)) return RIGHTS["first-worker"];
  if (held || k <= minimum) return RIGHTS.floor;
  if (k <= teamShare) return RIGHTS["team-share"];
  return k <= onTime.get ? RIGHTS["on-time"] : RIGHTS.share;
}

/** Rules 8 and 10: someone is waiting, so the claim does not wait for the gate. */
export function isUrgent({ spec, blockedJob }: DraftPool, kind: Claim["kind"]): boolean {
  return blockedJob !== undefined || (kind === "on-time" && spec.maxWaitMs !== undefined);
}

/** Whether the pool has its `k`-th worker by the goal alone, and by no guarantee. */
export function isShared(pool: DraftPool, k: number): boolean {
  return !pool.demand.held && k > pool.demand.floor && k > pool.demand.onTime.keep && !isLastWorker(pool, k);
}

export function isLastWorker(pool: DraftPool, k: number): boolean {
  return k === 1 && pool.demand.active;
}

/** Rule 5: busy workers are switched only while the gate is open, and only where the claimant gains by it. */
function isWorthStoppingNow({ snapshot: { gate } }: Draft, claim: Claim, placement: Placement, k: number): boolean {
  const { pool, worker } = placement;
  const isIdle = worker?.state === "idle";
  if (claim.kind === "sooner") return isIdle;
  if (isUrgent(claim.for, claim.kind)) return comesInTime(claim.for, drainMs(worker, pool.spec));
  if (claim.kind !== "share") return gate === "open" || isPending(placement) || (isIdle && pool.isSpare(k));
  if (pool.isOverdue(worker)) return false;
  if (isPending(placement) && !claim.asIfLaunched) return true;
  const canWait = claim.for.clearsBacklogSoon;
  if (!pool.isSpare(k)) return gate === "open" && !canWait;
  // A stream's spare worker is needed again soon, so a pool that can wait leaves it alone.
  return (gate === "open" || isIdle) && (pool.spec.publishRate === 0 || !canWait);
}

/** A pill to a worker that has hours to go does nothing for a wait target whose backlog lasts minutes. */
function comesInTime(claimant: DraftPool, inMs: number): boolean {
  return claimant.spec.maxWaitMs === undefined || inMs <= WAIT_TARGET.soonMs || claimant.isStillShortIn(inMs);
}

/** The worker's value to its own pool, and the cost of switching. A spare worker has no value to lose. */
function lostValue({ snapshot }: Draft, claim: Claim, placement: Placement, k: number): StopCost {
  const { pool } = placement;
  const isReplanned = isPending(placement) && !claim.asIfLaunched;
  if (pool.isSpare(k)) return { tier: TIER.spare, amount: isReplanned ? 0 : stopRank(placement) };
  const margin = claim.pastMargin ? SWITCH_MARGIN - SETTLING_SLACK : SWITCH_MARGIN;
  const amount = isReplanned
    ? pool.newValue(k) * (1 + REPLAN_MARGIN)
    : pool.value(k) * inValue(snapshot.policy.goal, 1 + margin);
  return { tier: TIER.needed, amount };
}

/** The worker's share of the cluster, weighted by how much its pool would miss it. */
export function disturbance(claim: Claim, placement: Placement, k: number): number {
  const { pool } = placement;
  if (isLastWorker(pool, k)) return pool.size;
  const missed = !isShared(pool, k) ? MISSED.guaranteed : pool.isSpare(k) ? MISSED.spare : MISSED.needed;
  // A blocked job takes as few workers as it can, so there each counts the same.
  return missed * (1 + stopRank(placement) + 1 / k) * (claim.for.blockedJob ? claim.for : pool).size;
}

/** What a pool waits for a new worker even where nobody has to drain. It is above zero, since costs are scaled by it. */
export function usualWaitMs({ snapshot }: Draft, pool: DraftPool): number {
  return pool.spec.startupMs + snapshot.policy.scaleAfterMs + 1;
}

/** Turns are taken by pills too, so `force-kill-after=never` does not end them. */
export function turnAfterMs({ forceKillAfterMs, scaleAfterMs }: Policy): number {
  return Number.isFinite(forceKillAfterMs) ? forceKillAfterMs : TURN_AFTER_SCALE_AFTERS * scaleAfterMs;
}

/** Whether the worker's task may be cut short: its queue hands the task out again, and it is not owed a turn. */
function mayInterrupt(worker: Worker, pool: Pool | undefined): boolean {
  return pool?.interruptible === true && !worker.onTurn;
}

/** No task is cut short for a wait target, `spare`, a team's share or max, or a blocked job, whatever the supervisor. */
export function stopMethod(
  { supervisor }: Policy,
  worker: Worker,
  pool: DraftPool | undefined,
  why?: Why,
): Stop["how"] {
  if (why?.kind === "surplus" && pool?.teamLimit !== undefined) return "pill";
  if (why && "for" in why) {
    const { blockedJob, spec } = why.for;
    const isForWarmWorker = why.kind === "on-time" && spec.dueInMs === undefined;
    if (blockedJob || spec.maxWaitMs !== undefined || isForWarmWorker || why.kind === "team-share") return "pill";
  }
  return supervisor === "direct" && mayInterrupt(worker, pool?.spec) ? "kill" : "pill";
}

/** Whether a force kill may have the worker's room. */
export function mayForceKill(worker: Worker, pool: Pool | undefined): boolean {
  const freesRoom = worker.state !== "waiting" && !worker.unkillable;
  return freesRoom && isUnderOurControl(worker, pool) && mayInterrupt(worker, pool);
}

/** What a force kill costs. `k` is missing for a worker that is leaving anyway. */
export function killCost(worker: Worker, pool: DraftPool, k: number | undefined): StopCost {
  const lostMs = lostWorkMs(worker, pool.spec.taskTimeMs, pool.spec.concurrency);
  if (k === undefined) return { tier: TIER.needed, amount: lostMs + LEAVING_KILL_COST_MS };
  return { tier: isLastWorker(pool, k) ? TIER.last : TIER.needed, amount: lostMs + KILL_COST_MS };
}

/** The work that a kill throws away. Where the task's age is unknown, it is taken to be half done. */
export function lostWorkMs(worker: Worker, taskTimeMs: number, concurrency: number): number {
  if (!mayBeBusy(worker) && worker.state !== "draining") return 0;
  return (worker.busyForMs ?? Math.max(taskTimeMs / 2, worker.drainingForMs ?? 0)) * concurrency;
}
