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
    if (!fits(items.needs.shape, this.room) || this.size >= mostPerNode(node, {})) return false;
    return (this.counts.get(items) ?? 0) < mostPerNode(node, items.needs) && accepts(node, items.needs);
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
    const left = all.filter(({ unplaced }) => unplaced > 0);
    while (left.length > 0) {
      const next = left.reduce((a, b) => ((b.choice - a.choice || this.match(a) - this.match(b)) < 0 ? b : a));
      const count = added.get(next) ?? 0;
      if (count < next.unplaced && this.takes(next)) {
        this.add(next);
        added.set(next, count + 1);
      } else left.splice(0, left.length, ...left.filter((items) => items !== next && this.takes(items)));
    }
    return added;
  }

  /** High for a large shape that leans the way the free room does, so that cpu-heavy and memory-heavy ones pair up. */
  private match({ needs: { shape } }: Items): number {
    const { room } = this;
    const { cpu, memoryMb, gpu } = this.node.capacity;
    const byGpu = gpu > 0 ? (shape.gpu * room.gpu) / (gpu * gpu) : 0;
    return (shape.cpu * room.cpu) / (cpu * cpu) + (shape.memoryMb * room.memoryMb) / (memoryMb * memoryMb) + byGpu;
  }
}

/** Empties the least full of the bins that `mayGo` into the others, for as long as that works. Gives those that stay. */
export function compacted(bins: readonly Bin[], mayGo: (bin: Bin) => boolean): Set<Bin> {
  const staying = new Set(bins.toSorted((a, b) => b.fullness - a.fullness));
  const shapes = [...new Set(bins.flatMap(({ counts }) => [...counts.keys()]))].map(({ needs }) => needs.shape);
  const least = (key: keyof Resources): number => shapes.reduce((low, shape) => Math.min(low, shape[key]), Infinity);
  const smallest = { cpu: least("cpu"), memoryMb: least("memoryMb"), gpu: 0 };
  // Most nodes of a large cluster are full, and asking each about every worker would take quadratic time.
  let withRoom = [...staying];
  for (const bin of [...staying].reverse().filter(mayGo)) {
    withRoom = withRoom.filter((other) => staying.has(other) && fits(smallest, other.room));
    if (tryToEmpty(bin, withRoom)) staying.delete(bin);
  }
  return staying;
}

/** Moves all of a bin's contents to the others, or nothing. */
function tryToEmpty(bin: Bin, others: readonly Bin[]): boolean {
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
