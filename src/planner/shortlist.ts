import type { Site } from "./draft.js";

/** In a cluster up to this size, every node is tried for every step. */
const SMALL_CLUSTER = 24;
/** In a larger one the best of this many finds is taken, and this many misses in a row end the search. */
const FINDS = 2;
const MISSES = 12;

/** The nodes that one pool has yet to try. It keeps the time of a plan proportional to the size of the cluster. */
export class Shortlist {
  /** The most promising last. */
  readonly #sites: Site[];
  readonly #isSmall: boolean;

  /** A lower `cost` is more promising. Nodes where it is infinite are left out. */
  constructor(sites: readonly Site[], cost: (site: Site) => number) {
    this.#isSmall = sites.length <= SMALL_CLUSTER;
    const ranked: { site: Site; cost: number }[] = [];
    for (const site of sites) {
      const entry = { site, cost: cost(site) };
      if (entry.cost < Number.POSITIVE_INFINITY) ranked.push(entry);
    }
    this.#sites = ranked.sort((a, b) => b.cost - a.cost).map(({ site }) => site);
  }

  /** The find with the highest score. A node where `find` gives nothing leaves the list. */
  best<Find extends { readonly site: Site; readonly score: number }>(
    find: (site: Site) => Find | undefined,
  ): Find | undefined {
    const finds: Find[] = [];
    for (let misses = 0; this.#isSmall || (finds.length < FINDS && misses < MISSES); ) {
      const site = this.#sites.pop();
      if (!site) break;
      const found = find(site);
      if (found) finds.push(found);
      misses = found ? 0 : misses + 1;
    }
    finds.reverse().sort((a, b) => a.score - b.score);
    for (const { site } of finds) this.#sites.push(site);
    return finds.at(-1);
  }
}
