import { fits, minus, plus, sum } from "../../model/resources.js";
import type { Worker } from "../../model/snapshot.js";
import { type Draft, type DraftNode, hasPlaceOn, isPending, type Placement } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { waitingForDrain } from "../policy/drain.js";
import { launchedWorkers, TeamMax } from "../policy/team-max.js";

/**
 * Draining workers count towards a pool's and a team's `max`. By pool, the ones that keep it from starting any worker,
 * whatever room there is.
 */
export function drainsThatHoldPools(draft: Draft): Map<DraftPool, Worker[]> {
  const teamMax = new TeamMax(draft);
  const held = new Map<DraftPool, Worker[]>();
  for (const pool of draft.pools) {
    const inTheWay = ownWorkersInTheWay(pool) ?? teamMax.workersInTheWay(pool);
    const draining = inTheWay?.filter(({ state }) => state === "draining");
    if (draining?.length) held.set(pool, draining);
  }
  return held;
}

/** The pool's launched workers, if they are as many as its `max` and some of them are draining. */
function ownWorkersInTheWay(pool: DraftPool): Worker[] | undefined {
  const most = pool.spec.max + (pool.spec.surge ?? 0);
  if (pool.workers.length < most) return undefined;
  const launched = launchedWorkers(pool);
  return launched.length >= most && launched.some(({ state }) => state === "draining") ? launched : undefined;
}

/** A worker that must wait for a drain anyway takes the draining room, and leaves its free room to those that waited there. */
export function swapWaiting(draft: Draft, held: ReadonlyMap<DraftPool, readonly Worker[]>): void {
  if (held.size === 0) return;
  for (const node of draft.nodes) {
    const blocked = node.placements.filter((placement) => held.has(placement.pool) && isMovable(placement));
    for (const placement of blocked) {
      if (waitingForDrain(node).includes(placement)) continue;
      for (const worker of held.get(placement.pool) ?? []) {
        const other = draft.nodeOf(worker);
        draft.steps.spend(other.placements.length);
        if (!draft.steps.mayGoOn()) return;
        const waiting = waitingForDrain(other).filter((one) => !held.has(one.pool) && isMovable(one));
        if (other !== node && swap(draft, placement, other, waiting)) break;
      }
    }
  }
}

export function isMovable(placement: Placement): boolean {
  const { pool, worker, why } = placement;
  return isPending(placement) && !pool.demand.held && !worker?.fixed && why?.kind !== "force-kill";
}

/** Changes nothing unless as many of `waiting` as the worker displaces can start at once in its room. */
function swap(draft: Draft, placement: Placement, other: DraftNode, waiting: readonly Placement[]): boolean {
  const { pool, node, shape, why } = placement;
  const displaced: Placement[] = [];
  const displacedRoom = () => sum(displaced.map((one) => one.shape));
  for (const one of waiting) {
    // `hasPlaceOn` answers for one more worker only.
    const isSecond = one.pool.spec.maxPerNode !== undefined && displaced.some((earlier) => earlier.pool === one.pool);
    const mayMove = one.pool.mayUse(node) && hasPlaceOn(node, one.pool) && !isSecond;
    if (mayMove && (displaced.length === 0 || !fits(shape, plus(other.free, displacedRoom())))) displaced.push(one);
  }
  const fitsThere = pool.mayUse(other) && hasPlaceOn(other, pool) && fits(shape, plus(other.free, displacedRoom()));
  const hasPlaces = displaced.length <= node.places - node.leaving.length + 1;
  const fitHere = hasPlaces && fits(displacedRoom(), plus(minus(node.free, node.late), shape));
  if (displaced.length === 0 || !fitsThere || !fitHere) return false;
  draft.remove(placement, { kind: "held-by-max" });
  for (const one of displaced) draft.remove(one, { kind: "sooner" });
  for (const one of displaced) draft.add(one.pool, node, one.why);
  draft.add(pool, other, why);
  return true;
}
