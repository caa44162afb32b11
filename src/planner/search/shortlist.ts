import TinyQueue from "tinyqueue";
import type { Draft, DraftNode } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { LEAST_LACK, SHORTLIST } from "../tuning.js";
import { candidatesOn } from "./candidates.js";

/** What a search found on one node. */
interface Find {
  readonly node: DraftNode;
}

/** Works out what a node offers now. */
type Finder<F> = (node: DraftNode) => F | undefined;

/** How many nodes each of so many searches may compare. It limits the choice, and never whether a node is found. */
export function breadthFor(searches: number): number {
  return Math.max(SHORTLIST.leastBreadth, Math.floor(SHORTLIST.nodesCompared / searches));
}

/** Up to `breadth` finds for the pool. */
export function findOnNodes<F>(draft: Draft, pool: DraftPool, breadth: number, find: Finder<F>): F[] {
  return nextFinds(draft, nodesToTry(draft, pool, breadth), breadth, find);
}

function nextFinds<F>({ steps }: Draft, nodes: Iterator<DraftNode>, most: number, find: Finder<F>): F[] {
  const finds: F[] = [];
  while (finds.length < most) {
    const { done, value: node } = nodes.next();
    if (done || !steps.mayGoOn()) break;
    const found = find(node);
    if (found) finds.push(found);
  }
  return finds;
}

function nodesToTry(draft: Draft, pool: DraftPool, breadth: number): Iterator<DraftNode> {
  return draft.nodes.length <= breadth ? draft.nodes.values() : mostPromisingFirst(draft, pool);
}

/** First come the nodes that lack the least of the pool's worker, and whose workers are the least busy. */
function* mostPromisingFirst(draft: Draft, pool: DraftPool): Generator<DraftNode> {
  const { nodes, steps } = draft;
  steps.spend(nodes.length);
  const { cpu, memoryMb } = pool.spec.shape;
  const costs = new Float64Array(nodes.length);
  const indexes: number[] = [];
  for (const node of nodes) {
    if (!pool.mayUse(node)) continue;
    const lack = Math.max(1 - node.free.cpu / cpu, 1 - node.free.memoryMb / memoryMb, LEAST_LACK);
    costs[node.index] = lack * (1 + candidatesOn(draft, node).lowestRank);
    indexes.push(node.index);
  }
  const queue = new TinyQueue(indexes, (a, b) => (costs[a] as number) - (costs[b] as number) || a - b);
  for (let index = queue.pop(); index !== undefined; index = queue.pop()) {
    steps.spend(Math.log2(nodes.length));
    yield nodes[index] as DraftNode;
  }
}

/**
 * The nodes on which a pool can get room, for one worker after another. A node that offers nothing leaves the list, and
 * others take its place, so nothing is found only once every node has been tried. A long list is ranked anew only after
 * as many choices as it has nodes, so a choice costs no more in a large cluster than in a small one.
 */
export class Shortlist<F extends Find> {
  readonly #draft: Draft;
  readonly #breadth: number;
  readonly #compare: (a: F, b: F) => number;
  /** The best last. */
  readonly #listed: DraftNode[] = [];
  #untried: Iterator<DraftNode> | undefined;
  #choicesUntilRanking = 0;

  /** `compare` puts the better find first. */
  constructor(draft: Draft, breadth: number, compare: (a: F, b: F) => number) {
    this.#draft = draft;
    this.#breadth = breadth;
    this.#compare = compare;
  }

  best(pool: DraftPool, find: Finder<F>): F | undefined {
    const isDue = --this.#choicesUntilRanking <= 0;
    const finds: F[] = [];
    while (this.#listed.length > 0 && (isDue || finds.length < SHORTLIST.finds) && this.#draft.steps.mayGoOn()) {
      const found = find(this.#listed.pop() as DraftNode);
      if (found) finds.push(found);
    }
    if (isDue || finds.length === 0) {
      this.#untried ??= nodesToTry(this.#draft, pool, this.#breadth);
      // Some are always added, or the list would be worn down to its last offer while better nodes go untried.
      const more = Math.max(this.#breadth - finds.length, this.#breadth / 2);
      finds.push(...nextFinds(this.#draft, this.#untried, more, find));
      this.#choicesUntilRanking = finds.length <= SHORTLIST.alwaysRanked ? 1 : finds.length;
    }
    finds.sort(this.#compare);
    for (let at = finds.length - 1; at >= 0; at--) this.#listed.push((finds[at] as F).node);
    return finds[0];
  }
}
