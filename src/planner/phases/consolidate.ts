import { type Draft, type DraftNode, emptiestFirst, fitsAtOnce, hasPlaceOn, isUp, type Placement } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { isUnderOurControl } from "../policy/may-stop.js";
import { TeamMax } from "../policy/team-max.js";
import { CONSOLIDATED_PER_PLAN } from "../tuning.js";

/**
 * Starts a second worker on a fuller node for each worker of a node that could then fall empty. It stops nobody: once
 * the new ones are up, a later plan finds a surplus, and takes that from the idle workers on the emptiest nodes.
 * Workers only ever move towards fuller nodes, so they cannot move back and forth.
 */
export function consolidate(draft: Draft): void {
  const inUse = draft.nodes.filter(({ placements }) => placements.length > 0).sort((a, b) => emptiestFirst(b, a));
  const movable = new Set(draft.pools.filter(isAtRest));
  const isMovable = ({ pool, worker }: Placement): boolean =>
    movable.has(pool) && worker?.state === "idle" && isUnderOurControl(worker, pool.spec);
  const teamMax = new TeamMax(draft);
  let tries = CONSOLIDATED_PER_PLAN;
  for (let source = inUse.pop(); source && tries > 0; source = inUse.pop()) {
    if (source.draining.length + source.stopped.length > 0 || !source.placements.every(isMovable)) continue;
    tries -= source.placements.length;
    moveAll(draft, source, inUse, teamMax);
  }
}

/** It has no backlog and no change under way, so one more worker will be surplus. */
function isAtRest({ spec, demand, count, workers, teamLimit }: DraftPool): boolean {
  const isFree = !demand.held && spec.pinned === undefined && teamLimit === undefined;
  return isFree && spec.ready === 0 && count === demand.keepLimit && count === workers.length && workers.every(isUp);
}

/** All or none, each to the fullest node that has room. */
function moveAll(draft: Draft, source: DraftNode, fullestFirst: readonly DraftNode[], teamMax: TeamMax): void {
  const why = { kind: "consolidate", from: source.spec } as const;
  const added: Placement[] = [];
  for (const { pool } of source.placements.toSorted((a, b) => b.pool.size - a.pool.size)) {
    const { shape, max } = pool.spec;
    const node = fullestFirst.find(
      (other) => fitsAtOnce(shape, other) && pool.mayUse(other) && hasPlaceOn(other, pool),
    );
    if (!node || pool.count >= max || !teamMax.allowsOneMore(pool)) {
      for (const placement of added) draft.remove(placement, why);
      return;
    }
    added.push(draft.add(pool, node, why));
  }
  for (const { pool } of added) pool.moving++;
}
