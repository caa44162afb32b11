import { fits, type Resources } from "../src/model/resources.js";
import type { Node } from "../src/model/snapshot.js";
import { accepts, countHosted, type NodeNeeds } from "../src/planner/policy/can-host.js";
import type { WorldNode, WorldPool } from "./world/state.js";

/** How many of the pool's workers the nodes hold when it has them to itself. */
export function clusterFit(nodes: Iterable<Node>, pool: NodeNeeds): number {
  let count = 0;
  for (const node of nodes) count += countHosted(node, pool);
  return count;
}

/** Whether `maxPerNode` lets the pool have one more worker on the node, beside `promised` ones that are to come. */
export function hasPlaceOn(node: WorldNode, pool: WorldPool, promised = 0): boolean {
  const { maxPerNode } = pool.spec;
  return (
    maxPerNode === undefined ||
    [...node.workers].filter((worker) => worker.pool === pool).length + promised < maxPerNode
  );
}

/** Bin-packing: of the nodes with room for the worker, the one that it leaves fullest. */
export function fullestNode<T extends { readonly spec: Node }>(
  nodes: Iterable<T>,
  pool: NodeNeeds,
  roomOf: (node: T) => Resources,
  hasPlace: (node: T) => boolean,
): T | undefined {
  let best: T | undefined;
  let leastFree = Number.POSITIVE_INFINITY;
  for (const node of nodes) {
    const room = roomOf(node);
    if (!fits(pool.shape, room) || !accepts(node.spec, pool) || !hasPlace(node)) continue;
    const { capacity } = node.spec;
    const free = (room.cpu - pool.shape.cpu) / capacity.cpu + (room.memoryMb - pool.shape.memoryMb) / capacity.memoryMb;
    if (free < leastFree) [best, leastFree] = [node, free];
  }
  return best;
}
