import { formatDuration } from "../../model/format.js";
import { minus, plus, type Resources, sum } from "../../model/resources.js";
import type { Worker } from "../../model/snapshot.js";
import { type Draft, type DraftNode, hasPlaceOn, isOnTurn, isPending, type Placement, type Why } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { mayGrow } from "../policy/may-grow.js";
import { killCost, lostWorkMs, mayForceKill, outranks, type StopCost, TIER } from "../policy/may-stop.js";
import { TeamMax } from "../policy/team-max.js";
import { cheapestToClear, type Lineup, lineupOf, totalCost } from "../search/cheapest-to-clear.js";
import { breadthFor, findOnNodes } from "../search/shortlist.js";
import { STEPS } from "../tuning.js";

/** A process that holds room. It has a placement if the plan so far keeps it. */
interface Target {
  readonly worker: Worker;
  readonly shape: Resources;
  readonly pool: DraftPool;
  readonly placement: Placement | undefined;
}

/** The kills that make room on one node, and the planned workers of other pools that must give it up as well. */
interface Clearance {
  readonly node: DraftNode;
  readonly targets: readonly Target[];
  readonly dropped: readonly Placement[];
  readonly lastWorkers: number;
  readonly cost: number;
  readonly isPlannedHere: boolean;
}

/** What no process holds on a node, less what was cleared for other starved pools. */
interface RoomNow {
  readonly room: Resources;
  readonly places: number;
}

/** Step 7: kills on one node for each pool that has starved for too long, while the budget is not overdrawn. */
export function forceKill(draft: Draft): void {
  const { policy, killBudgetMs } = draft.snapshot;
  const starved = draft.pools
    .filter(({ spec, demand, launched }) => {
      const due = spec.starvedForMs > 0 && spec.starvedForMs >= policy.forceKillAfterMs;
      return due && !launched && !demand.held && demand.active && demand.growLimit > 0;
    })
    .sort((a, b) => b.spec.starvedForMs - a.spec.starvedForMs);
  if (starved.length === 0) return;
  draft.steps.enter("forceKill");
  const teamMax = new TeamMax(draft);
  const cleared = new Map<DraftNode, RoomNow>();
  let budgetMs = killBudgetMs;
  for (const pool of starved) {
    if (!draft.steps.mayGoOn()) return;
    // Room would be of no use to it until its team's other workers have drained.
    if (teamMax.workersInTheWay(pool)) continue;
    const roomOn = (node: DraftNode): RoomNow => cleared.get(node) ?? roomNow(node, pool);
    const find = (node: DraftNode) => (pool.mayUse(node) ? clearanceOn(draft, pool, node, roomOn(node)) : undefined);
    const [best] = findOnNodes(draft, pool, breadthFor(starved.length), find).sort(leastLossFirst);
    if (!best) continue;
    const { node, targets } = best;
    const lostMs = targets.reduce((total, target) => total + lostBy(target), 0);
    if (budgetMs < 0 && lostMs > 0) {
      pool.killWithheld = true;
      continue;
    }
    budgetMs -= lostMs;
    const { room, places } = roomOn(node);
    cleared.set(node, {
      room: minus(plus(room, roomOf(targets)), pool.spec.shape),
      places: places + targets.length - 1,
    });
    carryOut(draft, pool, best, lostMs);
  }
}

function leastLossFirst(a: Clearance, b: Clearance): number {
  return a.lastWorkers - b.lastWorkers || a.cost - b.cost || Number(b.isPlannedHere) - Number(a.isPlannedHere);
}

function roomOf(holders: readonly { readonly shape: Resources }[]): Resources {
  return sum(holders.map(({ shape }) => shape));
}

function lostBy({ worker, pool: { spec } }: Target): number {
  return lostWorkMs(worker, spec.taskTimeMs, spec.concurrency);
}

function roomNow(node: DraftNode, pool: DraftPool): RoomNow {
  const promised = node.placements.filter((other) => isPending(other) && (other.pool === pool || !isOnTurn(other)));
  const leaving = [...node.draining, ...node.stopped.filter((other) => !isPending(other))];
  return {
    room: minus(plus(node.free, roomOf(promised)), roomOf(leaving)),
    places: node.places + promised.length - leaving.length,
  };
}

function clearanceOn(draft: Draft, pool: DraftPool, node: DraftNode, room: RoomNow): Clearance | undefined {
  const isPlannedHere = node.placements.some((placement) => placement.pool === pool);
  if (!isPlannedHere && !hasPlaceOn(node, pool)) return undefined;
  const clearing = cheapestToClear(draft.steps, { shape: pool.spec.shape, ...room }, killable(draft, node), { costOf });
  if (!clearing) return undefined;
  const { victims: targets, costs } = clearing;
  const dropped = isPlannedHere ? [] : pendingToDrop(draft, pool, node, targets);
  const lastWorkers = costs.filter(({ tier }) => tier === TIER.last).length;
  const cost = totalCost(costs, TIER.needed) + totalCost(costs, TIER.last);
  return dropped && { node, targets, dropped, lastWorkers, cost, isPlannedHere };
}

function costOf({ worker, pool, placement }: Target, gone: number): StopCost {
  return killCost(worker, pool, placement && pool.count - gone);
}

/** Those that are leaving anyway are grouped apart, since killing them does not lower their pool's count. */
function killable(draft: Draft, node: DraftNode): Lineup<Target> {
  const targetOf = (worker: Worker | undefined, placement?: Placement): Target[] => {
    const pool = worker && draft.poolOf(worker);
    if (!pool || !mayForceKill(worker, pool.spec) || draft.otherStops.get(worker.id)?.forced) return [];
    return [{ worker, pool, shape: worker.shape, placement }];
  };
  const leaving = [...node.draining, ...node.stopped.map(({ worker }) => worker)].flatMap((worker) => targetOf(worker));
  const staying = node.placements.flatMap((placement) => targetOf(placement.worker, placement));
  draft.steps.spend(STEPS.priceKill * (node.draining.length + node.stopped.length + node.placements.length));
  return lineupOf([leaving, staying].flatMap((targets) => byPool(targets, (a, b) => lostBy(a) - lostBy(b))));
}

function pendingToDrop(
  draft: Draft,
  pool: DraftPool,
  node: DraftNode,
  targets: readonly Target[],
): Placement[] | undefined {
  const staying = targets.filter(({ placement }) => placement);
  const want = { shape: pool.spec.shape, room: plus(node.free, roomOf(staying)), places: node.places + staying.length };
  const pending = byPool(node.placements.filter(isPending), () => 0);
  const costOf = (placement: Placement, gone: number): StopCost | undefined => {
    const k = placement.pool.count - gone;
    const givesWay = outranks({ kind: "turn", for: pool }, placement, k) && !isOnTurn(placement);
    return givesWay ? { tier: TIER.needed, amount: placement.pool.size / k } : undefined;
  };
  return cheapestToClear(draft.steps, want, lineupOf(pending), { costOf })?.victims;
}

function carryOut(
  draft: Draft,
  pool: DraftPool,
  { node, targets, dropped, isPlannedHere }: Clearance,
  lostMs: number,
): void {
  const why: Why = { kind: "force-kill", for: pool };
  const { name, starvedForMs } = pool.spec;
  for (const placement of dropped) draft.remove(placement, { kind: "first-worker", for: pool });
  const reason =
    `force kill: ${name} has had tasks and no worker for ${formatDuration(starvedForMs)}, and making room on ` +
    `${node.spec.name ?? node.spec.id} loses the least work (${formatDuration(lostMs)})`;
  for (const { worker, placement } of targets) {
    if (placement) draft.remove(placement, why);
    const stopped = node.stopped.findLast((other) => other.worker === worker);
    if (stopped) stopped.why = why;
    draft.otherStops.set(worker.id, { worker: worker.id, how: "kill", reason, forced: true });
  }
  if (targets.length === 0 && isPlannedHere) return;
  // A worker of its own, which nothing later in this plan or the next may displace, takes the place of one that waits.
  const own = ({ placements }: DraftNode) => placements.find((placement) => placement.pool === pool);
  const waiting =
    own(node) ?? (mayGrow(pool) ? undefined : pool.workers.map((worker) => own(draft.nodeOf(worker))).find(Boolean));
  if (waiting) draft.remove(waiting, why);
  draft.add(pool, node, targets.length > 0 ? why : { kind: "turn", for: pool });
}

/** The items of each pool, with the pools in the snapshot's order and each one's items by `order`. */
function byPool<T extends { readonly pool: DraftPool }>(items: T[], order: (a: T, b: T) => number): T[][] {
  const groups: T[][] = [];
  let group: T[] = [];
  for (const item of items.sort((a, b) => a.pool.index - b.pool.index || order(a, b))) {
    if (group[0]?.pool === item.pool) group.push(item);
    else {
      group = [item];
      groups.push(group);
    }
  }
  return groups;
}
