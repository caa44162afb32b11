import type { DraftNode } from "../draft.js";
import { SHORTLIST } from "../tuning.js";

/** The nodes that one pool has yet to try. It keeps the time of a plan proportional to the size of the cluster. */
export class Shortlist {
  /** The next to try, the most promising last. */
  #nodes: DraftNode[] = [];
  readonly #all: readonly DraftNode[];
  readonly #costs: Float64Array;
  /** Places in `#all`. */
  #unranked: number[] = [];
  readonly #isSmall: boolean;

  /** A lower `cost` is more promising. Nodes where it is infinite are left out. */
  constructor(nodes: readonly DraftNode[], cost: (node: DraftNode, index: number) => number) {
    this.#isSmall = nodes.length <= SHORTLIST.smallCluster;
    this.#all = nodes;
    this.#costs = new Float64Array(nodes.length);
    for (let index = 0; index < nodes.length; index++) {
      this.#costs[index] = cost(nodes[index] as DraftNode, index);
      this.#unranked.push(index);
    }
  }

  /** The find with the highest score. A node where `find` gives nothing leaves the list. */
  best<Find extends { readonly node: DraftNode; readonly score: number }>(
    find: (node: DraftNode) => Find | undefined,
  ): Find | undefined {
    const finds: Find[] = [];
    for (let misses = 0; this.#isSmall || (finds.length < SHORTLIST.finds && misses < SHORTLIST.misses); ) {
      const node = this.#nodes.pop() ?? this.#rankMore();
      if (!node) break;
      const found = find(node);
      if (found) finds.push(found);
      misses = found ? 0 : misses + 1;
    }
    finds.reverse().sort((a, b) => a.score - b.score);
    for (const { node } of finds) this.#nodes.push(node);
    return finds.at(-1);
  }

  /** Most searches end after a few nodes, so only the cheapest part of the rest is sorted. Gives its best. */
  #rankMore(): DraftNode | undefined {
    const rest = this.#unranked;
    const costAt = (index: number): number => this.#costs[index] as number;
    const stride = Math.ceil(rest.length / SHORTLIST.sample);
    let cutoff = Number.MAX_VALUE;
    if (rest.length > 4 * SHORTLIST.sample)
      for (let at = 0; at < rest.length; at += stride) cutoff = Math.min(cutoff, costAt(rest[at] as number));
    const cheap: number[] = [];
    let kept = 0;
    for (const index of rest) {
      if (costAt(index) <= cutoff) cheap.push(index);
      else rest[kept++] = index;
    }
    rest.length = kept;
    this.#nodes = cheap.sort((a, b) => costAt(b) - costAt(a)).map((index) => this.#all[index] as DraftNode);
    return this.#nodes.pop();
  }
}
