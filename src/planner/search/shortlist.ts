import TinyQueue from "tinyqueue";
import type { Draft, DraftNode } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { LEAST_LACK, SHORTLIST } from "../tuning.js";
import { candidatesIn } from "./victims.js";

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

/**
 * Up to `breadth` finds for the pool. Where there could be more, the nodes that lack the least of its worker, and
 * whose workers are the least busy, are tried first.
 */
export function findOnNodes<F>(draft: Draft, pool: DraftPool, breadth: number, find: Finder<F>): F[] {
  const finds: F[] = [];
  const nodes = draft.nodes.length <= breadth ? draft.nodes : mostPromisingFirst(draft, pool);
  for (const node of nodes) {
    if (!draft.steps.mayGoOn()) break;
    const found = find(node);
    if (found && finds.push(found) === breadth) break;
  }
  return finds;
}

function* mostPromisingFirst(draft: Draft, pool: DraftPool): Generator<DraftNode> {
  const { nodes, steps } = draft;
  const candidatesOn = candidatesIn(draft);
  steps.spend(nodes.length / 2);
  const { cpu, memoryMb } = pool.spec.shape;
  const costs = new Float64Array(nodes.length);
  const indexes: number[] = [];
  for (const node of nodes) {
    if (!pool.mayUse(node)) continue;
    const lack = Math.max(1 - node.free.cpu / cpu, 1 - node.free.memoryMb / memoryMb, LEAST_LACK);
    costs[node.index] = lack * (1 + candidatesOn(node).lowestRank);
    indexes.push(node.index);
  }
  const queue = new TinyQueue(indexes, (a, b) => (costs[a] as number) - (costs[b] as number) || a - b);
  for (let index = queue.pop(); index !== undefined; index = queue.pop()) {
    steps.spend(Math.log2(nodes.length));
    yield nodes[index] as DraftNode;
  }
}

/**
 * The nodes on which a pool can get room, for one worker after another. A node that offers nothing leaves the list, so
 * an empty list means that every node was tried. The rest is ranked anew whenever a fixed part of it may have been
 * used, so a choice is as good in a large cluster as in a small one, and costs no more.
 */
export class Shortlist<F extends Find> {
  readonly #draft: Draft;
  readonly #breadth: number;
  readonly #compare: (a: F, b: F) => number;
  /** The best last. */
  #nodes: DraftNode[] = [];
  /** Choices until the list is ranked again, and until all nodes are searched again. */
  #untilRanking = 0;
  #untilSearch = 0;
  #isWhole = false;

  /** `compare` puts the better find first. */
  constructor(draft: Draft, breadth: number, compare: (a: F, b: F) => number) {
    this.#draft = draft;
    this.#breadth = breadth;
    this.#compare = compare;
  }

  best(pool: DraftPool, find: Finder<F>): F | undefined {
    const mayUseList = this.#isWhole || this.#untilSearch-- > 0;
    const listed = mayUseList ? this.#bestListed(find) : undefined;
    if (listed || this.#isWhole) return listed;
    const finds = findOnNodes(this.#draft, pool, this.#breadth, find);
    this.#isWhole = finds.length < this.#breadth;
    this.#nodes = [];
    this.#untilSearch = finds.length;
    this.#untilRanking = rankingInterval(finds.length);
    return this.#putOnTop(finds);
  }

  #bestListed(find: Finder<F>): F | undefined {
    const ranksAll = --this.#untilRanking <= 0;
    const finds: F[] = [];
    while ((ranksAll || finds.length < SHORTLIST.finds) && this.#draft.steps.mayGoOn()) {
      const node = this.#nodes.pop();
      if (!node) break;
      const found = find(node);
      if (found) finds.push(found);
    }
    if (ranksAll) this.#untilRanking = rankingInterval(finds.length);
    return this.#putOnTop(finds);
  }

  #putOnTop(finds: F[]): F | undefined {
    finds.sort(this.#compare);
    for (let at = finds.length - 1; at >= 0; at--) this.#nodes.push((finds[at] as F).node);
    return finds[0];
  }
}

function rankingInterval(listed: number): number {
  return listed <= SHORTLIST.alwaysRanked ? 1 : listed / SHORTLIST.rankings;
}
