import { fits, minus, plus } from "../../model/resources.js";
import type { Worker } from "../../model/snapshot.js";
import {
  BUSY_RANK,
  type Draft,
  type DraftNode,
  emptiestFirst,
  hasPlaceOn,
  holdUntilDrained,
  mayBeBusy,
  type Placement,
  roomSoon,
  stopRank,
} from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { lacksFirstWorker } from "../policy/may-grow.js";
import { isUnderOurControl, stopMethod } from "../policy/may-stop.js";
import { alwaysUp, reasonToRetire, workersToReplaceFirst } from "../policy/must-go.js";

/**
 * Places the workers that may stay, and stops those that must go whatever their pool needs. The pools named in
 * `unreplaceable` do not wait for replacements first.
 */
export function placeExisting(draft: Draft, unreplaceable: ReadonlySet<string>): void {
  const replaceable = draft.pools.filter(({ spec }) => !unreplaceable.has(spec.name));
  const outgoing = new Set(replaceable.flatMap((pool) => workersToReplaceFirst(draft, pool)));
  const waiting: Placement[] = [];
  for (const worker of draft.snapshot.workers) {
    const node = draft.nodeOf(worker);
    const pool = draft.poolOf(worker);
    if (pool && outgoing.has(worker)) {
      pool.outgoing++;
      node.outgoing.push(worker);
      holdRoom(node, worker);
      continue;
    }
    const reason = reasonToRetire(draft, worker);
    if (reason) {
      // A drain or a roll is no reason to cut a task short. Only an orphan, which has no figures, may be killed.
      const gently = node.spec.draining || pool?.spec.ready !== null;
      const how = gently ? "pill" : stopMethod(draft.snapshot.policy, worker, pool);
      draft.otherStops.set(worker.id, { worker: worker.id, how, reason });
    }
    if (worker.state === "draining" || reason) {
      if (worker.state === "waiting") continue;
      node.draining.push(worker);
      if (!reason || mayBeBusy(worker)) holdUntilDrained(node, worker, pool);
    } else if (!pool) {
      holdRoom(node, worker);
    } else if (worker.state === "waiting") {
      waiting.push({ pool, node, shape: worker.shape, worker, why: undefined });
    } else {
      draft.place({ pool, node, shape: worker.shape, worker, why: undefined });
    }
  }
  for (const placement of waiting) keepIfStillWanted(draft, placement);
}

function holdRoom(node: DraftNode, { shape }: Worker): void {
  node.free = minus(node.free, shape);
  node.places--;
}

/** The pools whose outgoing workers wait in vain: no replacement found room, or a first worker needs theirs. */
export function unreplaceablePools({ snapshot, pools, nodes }: Draft): Set<string> {
  const waiting = pools.filter(({ outgoing }) => outgoing > 0);
  // Only a full iteration may stop busy workers for a replacement, so no other can tell that there is no room.
  if (waiting.length === 0 || snapshot.gate !== "open") return new Set();
  const starved = pools.filter(lacksFirstWorker);
  const inTheWay = nodes.flatMap((node) =>
    node.outgoing.length > 0 && starved.some((pool) => pool.mayUse(node)) ? node.outgoing : [],
  );
  const unplaced = waiting.filter((pool) => pool.count < alwaysUp(pool));
  return new Set([...unplaced.map(({ spec }) => spec.name), ...inTheWay.map(({ pool }) => pool)]);
}

function keepIfStillWanted(draft: Draft, placement: Placement): void {
  const { pool, node, shape } = placement;
  const isGuaranteed = pool.count < Math.max(1, pool.demand.floor);
  const hasPlace = pool.mayUse(node) && node.places > 0 && hasPlaceOn(node, pool);
  const hasRoom = hasPlace && fits(shape, isGuaranteed ? node.free : roomSoon(node));
  const heldAsItIs = pool.demand.held && pool.spec.excluded === undefined;
  const wanted = heldAsItIs || pool.count < pool.demand.growLimit;
  const isTaken = !fits(shape, node.free) && fits(shape, plus(node.free, node.spec.foreign));
  draft.place(placement);
  if (!(hasRoom && wanted) && !placement.worker?.fixed)
    draft.remove(placement, { kind: hasRoom ? "surplus" : isTaken ? "room-taken" : "no-room" });
}

/** Rule 3: stops the workers beyond what a pool's peak task count, or its `max`, allows. */
export function stopSurplus(draft: Draft): void {
  if (draft.pools.some(({ spec }) => spec.maxPerNode !== undefined))
    for (const node of draft.nodes) thinOut(draft, node);
  // With `scaling.consolidate`, a worker that is not up yet may be the replacement that a surplus one waits for.
  const mayWait = ({ count, up, spec, teamLimit }: DraftPool): boolean =>
    draft.snapshot.policy.consolidate === true && up < count && count <= (teamLimit ?? spec.pinned ?? spec.max);
  const over = new Set(draft.pools.filter((pool) => pool.count > pool.demand.keepLimit && !mayWait(pool)));
  if (over.size === 0) return;
  const placements = draft.nodes
    .flatMap((node) => node.placements.toReversed())
    .filter(({ pool, worker }) => over.has(pool) && isUnderOurControl(worker, pool.spec))
    // Emptying the emptiest nodes leaves room in large pieces.
    .sort((a, b) => stopRank(a) - stopRank(b) || emptiestFirst(a.node, b.node));
  for (const placement of placements) {
    if (placement.pool.count > placement.pool.demand.keepLimit) draft.remove(placement, { kind: "surplus" });
  }
}

/** Stops the workers beyond a `maxPerNode` that has been lowered. */
function thinOut(draft: Draft, node: DraftNode): void {
  const counts = new Map<DraftPool, number>();
  const limited = node.placements.filter(({ pool }) => pool.spec.maxPerNode !== undefined && !pool.demand.held);
  const keepRank = (placement: Placement): number => (placement.worker?.fixed ? BUSY_RANK + 1 : stopRank(placement));
  for (const placement of limited.sort((a, b) => keepRank(b) - keepRank(a))) {
    const { pool, worker } = placement;
    const count = (counts.get(pool) ?? 0) + 1;
    counts.set(pool, count);
    if (count > (pool.spec.maxPerNode ?? count) && isUnderOurControl(worker, pool.spec))
      draft.remove(placement, { kind: "max-per-node" });
  }
}
