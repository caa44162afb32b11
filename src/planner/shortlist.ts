import type { Site } from "./draft.js";

/** In a cluster up to this size, every node is tried for every step. */
const SMALL_CLUSTER = 24;
/** In a larger one the best of this many finds is taken, and this many misses in a row end the search. */
const FINDS = 2;
const MISSES = 12;
/** The cheapest of this many nodes sets the bar for those that are ranked next. */
const SAMPLE = 32;

/** The nodes that one pool has yet to try. It keeps the time of a plan proportional to the size of the cluster. */
export class Shortlist {
  /** The next to try, the most promising last. */
  #sites: Site[] = [];
  readonly #all: readonly Site[];
  readonly #costs: Float64Array;
  /** Places in `#all`. */
  #unranked: number[] = [];
  readonly #isSmall: boolean;

  /** A lower `cost` is more promising. Nodes where it is infinite are left out. */
  constructor(sites: readonly Site[], cost: (site: Site, index: number) => number) {
    this.#isSmall = sites.length <= SMALL_CLUSTER;
    this.#all = sites;
    this.#costs = new Float64Array(sites.length);
    for (let index = 0; index < sites.length; index++) {
      this.#costs[index] = cost(sites[index] as Site, index);
      this.#unranked.push(index);
    }
  }

  /** The find with the highest score. A node where `find` gives nothing leaves the list. */
  best<Find extends { readonly site: Site; readonly score: number }>(
    find: (site: Site) => Find | undefined,
  ): Find | undefined {
    const finds: Find[] = [];
    for (let misses = 0; this.#isSmall || (finds.length < FINDS && misses < MISSES); ) {
      const site = this.#sites.pop() ?? this.#rankMore();
      if (!site) break;
      const found = find(site);
      if (found) finds.push(found);
      misses = found ? 0 : misses + 1;
    }
    finds.reverse().sort((a, b) => a.score - b.score);
    for (const { site } of finds) this.#sites.push(site);
    return finds.at(-1);
  }

  /** Most searches end after a few nodes, so only the cheapest part of the rest is sorted. Gives its best. */
  #rankMore(): Site | undefined {
    const rest = this.#unranked;
    const costAt = (index: number): number => this.#costs[index] as number;
    const stride = Math.ceil(rest.length / SAMPLE);
    let cutoff = Number.MAX_VALUE;
    if (rest.length > 4 * SAMPLE)
      for (let at = 0; at < rest.length; at += stride) cutoff = Math.min(cutoff, costAt(rest[at] as number));
    const cheap: number[] = [];
    let kept = 0;
    for (const index of rest) {
      if (costAt(index) <= cutoff) cheap.push(index);
      else rest[kept++] = index;
    }
    rest.length = kept;
    this.#sites = cheap.sort((a, b) => costAt(b) - costAt(a)).map((index) => this.#all[index] as Site);
    return this.#sites.pop();
  }
}
