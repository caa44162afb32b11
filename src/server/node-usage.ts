import { atLeastZero, fits, minus, NO_RESOURCES, plus, type Resources, sum } from "../model/resources.js";
import type { Node, Snapshot, Worker } from "../model/snapshot.js";
import { accepts, type NodeNeeds } from "../planner/policy/can-host.js";

export interface PoolOnNode {
  readonly pool: string;
  readonly workers: number;
  readonly held: Resources;
}

/** One tile of the node map. */
export interface NodeUsage {
  readonly name: string;
  readonly state: "ready" | "ineligible" | "draining";
  readonly capacity: Resources;
  readonly foreign: Resources;
  readonly pools: readonly PoolOnNode[];
  readonly free: Resources;
  /** No pool's worker can use what is free. */
  readonly stranded: boolean;
}

type PlacedWorker = Pick<Worker, "pool" | "node" | "shape">;

/** `workers` are those that hold room, so not the waiting ones. */
export function nodeUsage(
  nodes: readonly Node[],
  workers: readonly PlacedWorker[],
  pools: readonly NodeNeeds[],
): NodeUsage[] {
  const byNode = new Map(nodes.map((node) => [node.id, new Map<string, PoolOnNode>()]));
  for (const { pool, node, shape } of workers) {
    const onNode = byNode.get(node);
    const before = onNode?.get(pool);
    onNode?.set(pool, { pool, workers: (before?.workers ?? 0) + 1, held: plus(before?.held ?? NO_RESOURCES, shape) });
  }
  return nodes.map((node) => {
    const onNode = [...(byNode.get(node.id)?.values() ?? [])].sort((a, b) => (a.pool < b.pool ? -1 : 1));
    const free = atLeastZero(minus(node.capacity, sum([node.foreign, ...onNode.map(({ held }) => held)])));
    const state = node.draining ? "draining" : node.eligible ? "ready" : "ineligible";
    const stranded = !pools.some((pool) => fits(pool.shape, free) && accepts(node, pool));
    return {
      name: node.name ?? node.id,
      state,
      capacity: node.capacity,
      foreign: node.foreign,
      pools: onNode,
      free,
      stranded,
    };
  });
}

export function clusterUsage({ nodes, workers, pools }: Snapshot): NodeUsage[] {
  const placed = workers.filter(({ state }) => state !== "waiting");
  return nodeUsage(nodes, placed, pools.filter(hasShape));
}

/** A pool whose `worker.yml` is invalid has a shape of nothing, which would fit anywhere. */
export function hasShape({ shape }: Pick<Worker, "shape">): boolean {
  return shape.cpu > 0 || shape.memoryMb > 0;
}
