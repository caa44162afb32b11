import { BUSY_RANK, type Draft, type DraftNode, type Placement, stopRank } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { drainMs } from "../policy/drain-time.js";
import { isStoppable, standingOf } from "../policy/may-stop.js";
import { STEPS } from "../tuning.js";
import { type Lineup, lineupOf } from "./cheapest-to-clear.js";

/** A node's workers that some claim could stop, by pool. Of those in one state, the one that is free soonest is first. */
export interface Candidates extends Lineup<Placement> {
  readonly version: number;
  /** By group: its pool, and the standing that all its workers have, or -1. */
  readonly pools: readonly DraftPool[];
  readonly standings: readonly number[];
  readonly lowestRank: number;
}

/** They are worked out again only when the node has changed. */
export function candidatesOn({ steps }: Draft, node: DraftNode): Candidates {
  const known = node.searchCache as Candidates | undefined;
  if (known?.version === node.version) return known;
  const { placements, version } = node;
  steps.spend(2 * STEPS.askPolicy * placements.length);
  const groups = byPool(placements.filter(isStoppable), freeSoonestFirst);
  const pools: DraftPool[] = [];
  const standings: number[] = [];
  let lowestRank = BUSY_RANK;
  for (const group of groups) {
    const first = group[0] as Placement;
    const standing = standingOf(first);
    pools.push(first.pool);
    standings.push(group.length === 1 || group.every((other) => standingOf(other) === standing) ? standing : -1);
    lowestRank = Math.min(lowestRank, stopRank(first));
  }
  const candidates = { groups, firstShapes: lineupOf(groups).firstShapes, version, pools, standings, lowestRank };
  node.searchCache = candidates;
  return candidates;
}

function freeSoonestFirst(a: Placement, b: Placement): number {
  return stopRank(a) - stopRank(b) || drainMs(a.worker, a.pool.spec) - drainMs(b.worker, b.pool.spec);
}

/** The items of each pool, with the pools in the snapshot's order and each one's items by `order`. */
export function byPool<T extends { readonly pool: DraftPool }>(items: T[], order: (a: T, b: T) => number): T[][] {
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
