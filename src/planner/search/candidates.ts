import { BUSY_RANK, type Draft, type DraftNode, type Placement, type PlacementWatcher, stopRank } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { drainMs } from "../policy/drain-time.js";
import { isStoppable, standingOf } from "../policy/may-stop.js";
import { STEPS } from "../tuning.js";
import type { Lineup } from "./cheapest-to-clear.js";

/**
 * A node's workers that some claim could stop, by pool, in the snapshot's order of pools. Of those in one state, the one
 * that is free soonest is first.
 */
export class Candidates implements Lineup<Placement>, PlacementWatcher {
  readonly groups: Placement[][] = [];
  readonly firstShapes: number[] = [];
  /** By group: its pool, and the standing that all its workers have, or -1. */
  readonly pools: DraftPool[] = [];
  readonly standings: number[] = [];
  #lowestRank: number | undefined;

  constructor(placements: readonly Placement[]) {
    for (const placement of placements) this.added(placement);
  }

  get lowestRank(): number {
    this.#lowestRank ??= this.groups.reduce((rank, [first]) => Math.min(rank, stopRank(first as Placement)), BUSY_RANK);
    return this.#lowestRank;
  }

  added(placement: Placement): void {
    if (!isStoppable(placement)) return;
    const { pool } = placement;
    let at = 0;
    while (at < this.pools.length && (this.pools[at] as DraftPool).index < pool.index) at++;
    if (this.pools[at] === pool) {
      const group = this.groups[at] as Placement[];
      group.splice(group.findLastIndex((other) => freeSoonestFirst(other, placement) <= 0) + 1, 0, placement);
    } else {
      this.groups.splice(at, 0, [placement]);
      this.pools.splice(at, 0, pool);
      this.standings.splice(at, 0, 0);
      this.firstShapes.splice(3 * at, 0, 0, 0, 0);
    }
    this.#describe(at);
  }

  removed(placement: Placement): void {
    const at = this.pools.indexOf(placement.pool);
    const group = this.groups[at];
    if (!group?.includes(placement)) return;
    this.#lowestRank = undefined;
    if (group.length > 1) {
      group.splice(group.indexOf(placement), 1);
      this.#describe(at);
    } else {
      for (const list of [this.groups, this.pools, this.standings]) list.splice(at, 1);
      this.firstShapes.splice(3 * at, 3);
    }
  }

  #describe(at: number): void {
    const group = this.groups[at] as Placement[];
    const first = group[0] as Placement;
    const standing = standingOf(first);
    this.standings[at] = group.length === 1 || group.every((other) => standingOf(other) === standing) ? standing : -1;
    this.firstShapes[3 * at] = first.shape.cpu;
    this.firstShapes[3 * at + 1] = first.shape.memoryMb;
    this.firstShapes[3 * at + 2] = first.shape.gpu;
    this.#lowestRank = undefined;
  }
}

export function candidatesOn({ steps }: Draft, node: DraftNode): Candidates {
  if (node.watcher) return node.watcher as Candidates;
  steps.spend(2 * STEPS.askPolicy * node.placements.length);
  const candidates = new Candidates(node.placements);
  node.watcher = candidates;
  return candidates;
}

function freeSoonestFirst(a: Placement, b: Placement): number {
  return stopRank(a) - stopRank(b) || drainMs(a.worker, a.pool.spec) - drainMs(b.worker, b.pool.spec);
}
