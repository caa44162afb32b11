import { formatDuration } from "../../model/format.js";
import { minus, plus, type Resources } from "../../model/resources.js";
import type { Worker } from "../../model/snapshot.js";
import { type Draft, type DraftNode, isOnTurn, isPending, type Placement, type Why } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { mayGrow } from "../policy/may-grow.js";
import { killCost, lostWorkMs, mayForceKill, outranks, type StopCost, TIER } from "../policy/may-stop.js";
import { cheapestToClear, ordinal, totalCost } from "../search/victims.js";

/** A process that holds room. It has a placement if the plan so far keeps it. */
interface Target {
  readonly worker: Worker;
  readonly shape: Resources;
  readonly pool: DraftPool;
  readonly placement?: Placement;
}

interface Clearance {
  readonly node: DraftNode;
  readonly targets: readonly Target[];
  readonly lostMs: number;
  /** Lower is better, and an earlier entry counts before any later one. */
  readonly costs: readonly number[];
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
  const roomNow = new Map<DraftNode, Resources>();
  let budgetMs = killBudgetMs;
  for (const pool of starved) {
    const best = cheapestClearance(draft, pool, roomNow);
    if (!best) continue;
    if (budgetMs < 0 && best.lostMs > 0) {
      pool.killWithheld = true;
      continue;
    }
    budgetMs -= best.lostMs;
    const freed = best.targets.reduce((room, { shape }) => plus(room, shape), roomOn(best.node, pool, roomNow));
    roomNow.set(best.node, minus(freed, pool.spec.shape));
    carryOut(draft, pool, best);
  }
}

/** The room that no process holds, less what was cleared for other starved pools. */
function roomOn(node: DraftNode, pool: DraftPool, roomNow: ReadonlyMap<DraftNode, Resources>): Resources {
  const known = roomNow.get(node);
  if (known) return known;
  let room = node.free;
  for (const placement of node.placements)
    if (isPending(placement) && (placement.pool === pool || !isOnTurn(placement))) room = plus(room, placement.shape);
  for (const placement of node.stopped) if (!isPending(placement)) room = minus(room, placement.shape);
  for (const worker of node.draining) room = minus(room, worker.shape);
  return room;
}

function cheapestClearance(
  draft: Draft,
  pool: DraftPool,
  roomNow: ReadonlyMap<DraftNode, Resources>,
): Clearance | undefined {
  let best: Clearance | undefined;
  for (const node of draft.nodes) {
    if (!pool.mayUse(node)) continue;
    const targets = cheapestToClear(pool.spec.shape, roomOn(node, pool, roomNow), killable(draft, node), costOf);
    if (!targets || !pendingToDrop(pool, node, targets)) continue;
    const lastWorkers = targets.filter((target, at) => costOf(target, targets.slice(0, at)).tier === TIER.last).length;
    const amount = totalCost(targets, costOf, TIER.needed) + totalCost(targets, costOf, TIER.last);
    const isPlannedHere = node.placements.some((placement) => placement.pool === pool);
    const costs = [lastWorkers, amount, isPlannedHere ? 0 : 1];
    if (!best || isLower(costs, best.costs)) best = { node, targets, costs, lostMs: lostBy(targets) };
  }
  return best;
}

function costOf({ worker, pool, placement }: Target, chosen: readonly Target[]): StopCost {
  const gone = chosen.flatMap((other) => other.placement ?? []);
  return killCost(worker, pool, placement && ordinal(placement, gone));
}

function lostBy(targets: readonly Target[]): number {
  return targets.reduce(
    (ms, { worker, pool: { spec } }) => ms + lostWorkMs(worker, spec.taskTimeMs, spec.concurrency),
    0,
  );
}

function isLower(costs: readonly number[], others: readonly number[]): boolean {
  return (costs.map((cost, at) => cost - (others[at] as number)).find((gap) => gap !== 0) ?? 0) < 0;
}

function killable(draft: Draft, node: DraftNode): Target[] {
  const targets: Target[] = [];
  const offer = (worker: Worker | undefined, placement?: Placement): void => {
    const pool = worker && draft.poolOf(worker);
    if (!pool || !mayForceKill(worker, pool.spec) || draft.otherStops.get(worker.id)?.forced) return;
    targets.push({ worker, pool, shape: worker.shape, ...(placement && { placement }) });
  };
  for (const worker of node.draining) offer(worker);
  for (const { worker } of node.stopped) offer(worker);
  for (const placement of node.placements) offer(placement.worker, placement);
  return targets;
}

/** The planned workers of other pools that must give up the node as well. */
function pendingToDrop(pool: DraftPool, node: DraftNode, targets: readonly Target[]): Placement[] | undefined {
  if (node.placements.some((placement) => placement.pool === pool)) return [];
  const room = targets.reduce((free, { placement }) => (placement ? plus(free, placement.shape) : free), node.free);
  return cheapestToClear(pool.spec.shape, room, node.placements.filter(isPending), (placement, chosen) => {
    const k = ordinal(placement, chosen);
    const givesWay = outranks({ kind: "turn", for: pool }, placement, k) && !isOnTurn(placement);
    return givesWay ? { tier: TIER.needed, amount: placement.pool.size / k } : undefined;
  });
}

function carryOut(draft: Draft, pool: DraftPool, { node, targets, lostMs }: Clearance): void {
  const why: Why = { kind: "force-kill", for: pool };
  const { name, starvedForMs } = pool.spec;
  for (const placement of pendingToDrop(pool, node, targets) ?? [])
    draft.remove(placement, { kind: "first-worker", for: pool });
  const reason =
    `force kill: ${name} has had tasks and no worker for ${formatDuration(starvedForMs)}, and making room on ` +
    `${node.spec.name ?? node.spec.id} loses the least work (${formatDuration(lostMs)})`;
  for (const { worker, placement } of targets) {
    if (placement) draft.remove(placement, why);
    const stopped = node.stopped.find((other) => other.worker === worker);
    if (stopped) stopped.why = why;
    draft.otherStops.set(worker.id, { worker: worker.id, how: "kill", reason, forced: true });
  }
  if (targets.length === 0 && node.placements.some((placement) => placement.pool === pool)) return;
  // A worker of its own, which nothing later in this plan or the next may displace, takes the place of one that waits.
  const own = (placement: Placement): boolean => placement.pool === pool;
  const waiting =
    node.placements.find(own) ??
    (mayGrow(pool) ? undefined : draft.nodes.flatMap(({ placements }) => placements).find(own));
  if (waiting) draft.remove(waiting, why);
  draft.add(pool, node, targets.length > 0 ? why : { kind: "first-worker", for: pool });
}
