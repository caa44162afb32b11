import type { Node, Snapshot } from "../model/snapshot.js";
import { canHost, type NodeNeeds } from "./policy/can-host.js";
import { scarcity } from "./policy/value.js";
import { SCARCITY_SAMPLE } from "./tuning.js";

const [UNKNOWN, YES, NO] = [0, 1, 2];

/** Pools that ask the same of a node. A node that suits one suits them all, so the search looks once for the lot. */
export class PoolKind {
  readonly scarcity: number;
  readonly #needs: NodeNeeds;
  /** By the node's place in the snapshot. */
  readonly #canHost: Uint8Array;

  constructor(needs: NodeNeeds, nodeCount: number, sample: readonly Node[]) {
    this.scarcity = scarcity(needs, sample);
    this.#needs = needs;
    this.#canHost = new Uint8Array(nodeCount);
  }

  isHostedBy(node: { readonly spec: Node; readonly index: number }): boolean {
    if (this.#canHost[node.index] === UNKNOWN) this.#canHost[node.index] = canHost(node.spec, this.#needs) ? YES : NO;
    return this.#canHost[node.index] === YES;
  }
}

/** Gives pools with the same needs the same kind. */
export function kindFinder({ nodes, pools }: Snapshot): (needs: NodeNeeds) => PoolKind {
  const stride = Math.ceil((nodes.length * pools.length) / SCARCITY_SAMPLE);
  const sample = stride > 1 ? nodes.filter((_, index) => index % stride === 0) : nodes;
  const kinds = new Map<string, PoolKind>();
  return (needs) => {
    const { shape, nodeLabels, allowedNodes, maxPerNode } = needs;
    // Whether `maxPerNode` leaves a place depends on the pool's own workers, so such a pool is like no other.
    if (maxPerNode !== undefined) return new PoolKind(needs, nodes.length, sample);
    const key = JSON.stringify([shape.cpu, shape.memoryMb, shape.gpu, nodeLabels, allowedNodes]);
    const kind = kinds.get(key) ?? new PoolKind(needs, nodes.length, sample);
    kinds.set(key, kind);
    return kind;
  };
}
