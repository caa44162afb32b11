import { dominantShare, fits, minus } from "../../model/resources.js";
import type { Worker } from "../../model/snapshot.js";
import { type Draft, hasPlaceOn, holdUntilDrained, mayBeBusy, type Placement, roomSoon, stopRank } from "../draft.js";
import { isUnderOurControl, stopMethod } from "../policy/may-stop.js";

/** Places the workers that may stay, and stops those that must go whatever their pool needs. */
export function placeExisting(draft: Draft): void {
  const waiting: Placement[] = [];
  for (const worker of draft.snapshot.workers) {
    const node = draft.nodeOf(worker);
    const pool = draft.poolOf(worker);
    const reason = worker.state === "draining" ? undefined : reasonToRetire(draft, worker);
    if (reason) {
      // A drain or a roll is no reason to cut a task short. Only an orphan, which has no figures, may be killed.
      const gently = node.spec.draining || pool?.spec.ready !== null;
      const how = gently ? "pill" : stopMethod(draft.snapshot.policy, worker, pool?.spec);
      draft.otherStops.set(worker.id, { worker: worker.id, how, reason });
    }
    if (worker.state === "draining" || reason) {
      if (worker.state === "waiting") continue;
      node.draining.push(worker);
      if (!reason || mayBeBusy(worker)) holdUntilDrained(node, worker.shape, pool?.isOverdue(worker) ?? false);
    } else if (!pool) {
      node.free = minus(node.free, worker.shape);
      node.places--;
    } else if (worker.state === "waiting") {
      waiting.push({ pool, node, shape: worker.shape, worker, why: undefined });
    } else {
      draft.place({ pool, node, shape: worker.shape, worker, why: undefined });
    }
  }
  for (const placement of waiting) keepIfStillWanted(draft, placement);
}

function reasonToRetire(draft: Draft, worker: Worker): string | undefined {
  const { gate } = draft.snapshot;
  const pool = draft.poolOf(worker);
  if (!isUnderOurControl(worker, pool?.spec)) return undefined;
  const node = draft.nodeOf(worker).spec;
  if (node.draining) return `node ${node.name ?? node.id} is draining`;
  if (worker.retire !== undefined) return worker.retire;
  // No pools at all is more likely a fault than a wish.
  if (!pool && gate === "open" && draft.pools.length > 0) return `an orphan: pool ${worker.pool} no longer exists`;
  return undefined;
}

function keepIfStillWanted(draft: Draft, placement: Placement): void {
  const { pool, node, shape } = placement;
  const isGuaranteed = pool.count < Math.max(1, pool.demand.floor);
  const hasPlace = pool.mayUse(node) && node.places > 0 && hasPlaceOn(node, pool);
  const hasRoom = hasPlace && fits(shape, isGuaranteed ? node.free : roomSoon(node));
  const heldAsItIs = pool.demand.held && pool.spec.excluded === undefined;
  const wanted = heldAsItIs || pool.count < pool.demand.growLimit;
  draft.place(placement);
  if (!(hasRoom && wanted) && !placement.worker?.fixed)
    draft.remove(placement, { kind: hasRoom ? "surplus" : "no-room" });
}

/** Rule 3: stops the workers beyond what a pool's peak task count, or its `max`, allows. */
export function stopSurplus(draft: Draft): void {
  const over = draft.pools.filter(({ count, demand }) => count > demand.keepLimit);
  if (over.length === 0) return;
  const emptiness = ({ node }: Placement): number => dominantShare(node.free, node.spec.capacity);
  const placements = draft.nodes
    .flatMap((node) => node.placements)
    .filter(({ pool, worker }) => pool.count > pool.demand.keepLimit && isUnderOurControl(worker, pool.spec))
    // Emptying the emptiest nodes leaves room in large pieces.
    .sort((a, b) => stopRank(a) - stopRank(b) || emptiness(b) - emptiness(a));
  for (const placement of placements) {
    if (placement.pool.count > placement.pool.demand.keepLimit) draft.remove(placement, { kind: "surplus" });
  }
}
