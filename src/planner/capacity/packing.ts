import { fits, minus, type Resources, times } from "../../model/resources.js";
import type { Node } from "../../model/snapshot.js";
import { accepts, mostPerNode, type NodeNeeds, usableRoom } from "../policy/can-host.js";

/** A pool's workers, or a blocked job's instances. */
export interface Items {
  readonly needs: NodeNeeds;
  /** How many nodes could host one. Those with the least choice are placed first. */
  readonly choice: number;
  /** Those that have no node yet. */
  unplaced: number;
}

const RESOURCES = ["cpu", "memoryMb", "gpu"] as const;

/** A node, and what it holds in a trial packing. */
export class Bin {
  room: Resources;
  size = 0;
  readonly counts = new Map<Items, number>();

  constructor(readonly node: Node) {
    this.room = usableRoom(node);
  }

  /** The mean, over the resources that it has, of the part that is taken. */
  get fullness(): number {
    const { capacity } = this.node;
    const present = RESOURCES.filter((resource) => capacity[resource] > 0);
    return present.reduce((sum, resource) => sum + 1 - this.room[resource] / capacity[resource], 0) / present.length;
  }

  takes(items: Items): boolean {
    const { node } = this;
    const hasSlot = this.size < mostPerNode(node, {}) && (this.counts.get(items) ?? 0) < mostPerNode(node, items.needs);
    return fits(items.needs.shape, this.room) && hasSlot && accepts(node, items.needs);
  }

  /** A running worker has the `shape` that it was launched with. */
  add(items: Items, count = 1, shape = items.needs.shape): void {
    this.room = minus(this.room, times(shape, count));
    this.size += count;
    this.counts.set(items, (this.counts.get(items) ?? 0) + count);
  }

  /** Adds up to `unplaced` of each, and leaves it to the caller to lower that. Returns what it added. */
  fill(all: readonly Items[]): Map<Items, number> {
    const added = new Map<Items, number>();
    for (let left = all; ; ) {
      left = left.filter((items) => items.unplaced > (added.get(items) ?? 0) && this.takes(items));
      if (left.length === 0) return added;
      const next = left.reduce((a, b) => ((b.choice - a.choice || this.match(a) - this.match(b)) < 0 ? b : a));
      this.add(next);
      added.set(next, (added.get(next) ?? 0) + 1);
    }
  }

  /** High for a large shape that leans the way the free room does, so that cpu-heavy and memory-heavy ones pair up. */
  private match({ needs: { shape } }: Items): number {
    const { capacity } = this.node;
    return RESOURCES.reduce(
      (sum, key) => sum + (capacity[key] && (shape[key] * this.room[key]) / capacity[key] ** 2),
      0,
    );
  }
}

/** Moves all of a bin's contents to the others, or nothing. */
export function tryToEmpty(bin: Bin, others: ReadonlySet<Bin>): boolean {
  const moves: [Bin, Items][] = [];
  for (const [items, count] of bin.counts) {
    let left = count;
    for (const other of others) {
      for (; left > 0 && other !== bin && other.takes(items); left--) {
        other.add(items);
        moves.push([other, items]);
      }
      if (left === 0) break;
    }
    if (left === 0) continue;
    for (const [other, moved] of moves) other.add(moved, -1);
    return false;
  }
  return true;
}
