import { countFitting, fits, minus, type Resources } from "../src/model/resources.js";
import { hasLabels, type Node, type Sizing } from "../src/model/snapshot.js";

type Sized = Pick<Sizing, "nodeLabels"> & { readonly shape: Resources };

export function accepts(node: Node, pool: Sized): boolean {
  return node.eligible && hasLabels(node.labels, pool.nodeLabels);
}

export function usable(node: Node): Resources {
  return minus(node.capacity, node.foreign);
}

/** Whether the pool's worker fits the node when that is empty. */
export function canHost(node: Node, pool: Sized): boolean {
  return accepts(node, pool) && fits(pool.shape, usable(node));
}

/** How many of the pool's workers the nodes hold when it has them to itself. */
export function clusterFit(nodes: Iterable<Node>, pool: Sized): number {
  let count = 0;
  for (const node of nodes) if (accepts(node, pool)) count += countFitting(pool.shape, usable(node));
  return count;
}

/** Bin-packing: of the nodes with room for the worker, the one that it leaves fullest. */
export function fullestNode<T extends { readonly spec: Node }>(
  nodes: Iterable<T>,
  pool: Sized,
  roomOf: (node: T) => Resources,
): T | undefined {
  let best: T | undefined;
  let leastFree = Number.POSITIVE_INFINITY;
  for (const node of nodes) {
    const room = roomOf(node);
    if (!fits(pool.shape, room) || !accepts(node.spec, pool)) continue;
    const { capacity } = node.spec;
    const free = (room.cpu - pool.shape.cpu) / capacity.cpu + (room.memoryMb - pool.shape.memoryMb) / capacity.memoryMb;
    if (free < leastFree) [best, leastFree] = [node, free];
  }
  return best;
}
