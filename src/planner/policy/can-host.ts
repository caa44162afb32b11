import { countFitting, fits, minus, type Resources } from "../../model/resources.js";
import { hasLabels, type Node, type Pool } from "../../model/snapshot.js";

/** What a pool asks of a node. */
export type NodeNeeds = Pick<Pool, "shape" | "nodeLabels" | "allowedNodes" | "maxPerNode">;

/** The room that our workers may have on the node, taken together. */
export function usableRoom({ capacity, foreign }: Node): Resources {
  return minus(capacity, foreign);
}

/** Whether the node takes new workers at all. */
export function isOpen({ eligible, draining }: Node): boolean {
  return eligible && !draining;
}

/** Whether the node takes new workers of the pool, its size aside. */
export function accepts(node: Node, { nodeLabels, allowedNodes }: Omit<NodeNeeds, "shape">): boolean {
  return isOpen(node) && hasLabels(node.labels, nodeLabels) && (!allowedNodes || asSet(allowedNodes).has(node.id));
}

/** Whether one of the pool's workers could start on the node, were our other workers gone. */
export function canHost(node: Node, needs: NodeNeeds): boolean {
  return accepts(node, needs) && fits(needs.shape, usableRoom(node)) && mostPerNode(node, needs) > 0;
}

/** How many of the pool's workers the node may hold, whatever room it has. */
export function mostPerNode({ maxWorkers }: Node, { maxPerNode }: Pick<NodeNeeds, "maxPerNode">): number {
  return Math.min(maxWorkers ?? Number.POSITIVE_INFINITY, maxPerNode ?? Number.POSITIVE_INFINITY);
}

/** How many of the pool's workers the node holds when they have it to themselves. */
export function countHosted(node: Node, needs: NodeNeeds): number {
  return accepts(node, needs) ? Math.min(countFitting(needs.shape, usableRoom(node)), mostPerNode(node, needs)) : 0;
}

/** A list of allowed nodes is asked about every node, so searching it each time would take quadratic time. */
const sets = new WeakMap<readonly string[], ReadonlySet<string>>();

function asSet(ids: readonly string[]): ReadonlySet<string> {
  const set = sets.get(ids) ?? new Set(ids);
  sets.set(ids, set);
  return set;
}
