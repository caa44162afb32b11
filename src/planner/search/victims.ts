import type { Resources } from "../../model/resources.js";
import { BUSY_RANK, type Draft, type DraftNode, hasPlaceOn, type Placement, stopRank } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { drainMs } from "../policy/drain.js";
import { type Claim, isStoppable, STANDINGS, type StopCost, standingOf, stopCost } from "../policy/may-stop.js";
import { type Clearing, type CostOf, cheapestToClear, Group } from "./cheapest-to-clear.js";

/** A worker that some claim could stop. */
export interface Candidate {
  readonly placement: Placement;
  readonly pool: DraftPool;
  readonly shape: Resources;
  readonly rank: number;
  readonly drainMs: number;
  readonly standing: number;
}

/** Finds whom to stop for one claim. */
export class VictimSearch {
  readonly draft: Draft;
  readonly claim: Claim;
  readonly #costOf: CostOf<Candidate>;
  readonly #candidatesOn: (node: DraftNode) => Candidates;

  constructor(draft: Draft, claim: Claim, known?: KnownCosts) {
    this.draft = draft;
    this.claim = claim;
    this.#candidatesOn = candidatesIn(draft);
    this.#costOf = known
      ? (candidate, gone) => known.costOf(draft, claim, candidate, candidate.pool.count - gone)
      : ({ placement, pool }, gone) => stopCost(draft, claim, placement, pool.count - gone);
  }

  /** The cheapest workers to stop on the node so that the claimant's fits in `room`, or nothing if that cannot be done. */
  on(node: DraftNode, room: Resources, places = node.places): Clearing<Candidate> | undefined {
    const { draft, claim } = this;
    draft.steps.spend(1);
    if (!claim.for.mayUse(node) || !hasPlaceOn(node, claim.for)) return undefined;
    draft.steps.spend(STEPS_TO_TRY_A_NODE + node.placements.length / 2);
    return cheapestToClear(
      draft.steps,
      { shape: claim.for.spec.shape, room, places },
      this.#candidatesOn(node).groups,
      this.#costOf,
    );
  }
}

const STEPS_TO_TRY_A_NODE = 20;

/** Remembers `stopCost` for claims to a share that differ only in whom they are for. */
export class KnownCosts {
  /** By pool and standing: the `k` that was last asked about, and the answer. */
  readonly #ks: number[];
  readonly #costs: (StopCost | undefined)[];

  constructor({ pools, blockedJobs }: Draft) {
    this.#ks = new Array((pools.length + blockedJobs.length) * STANDINGS).fill(-1);
    this.#costs = new Array(this.#ks.length).fill(undefined);
  }

  costOf(draft: Draft, claim: Claim, { placement, pool, standing }: Candidate, k: number): StopCost | undefined {
    if (pool === claim.for) return undefined;
    if (k !== pool.count) return stopCost(draft, claim, placement, k);
    const at = pool.index * STANDINGS + standing;
    if (this.#ks[at] !== k) {
      this.#ks[at] = k;
      this.#costs[at] = stopCost(draft, claim, placement, k);
    }
    return this.#costs[at];
  }
}

/** The items of each pool, with the pools in the snapshot's order and each one's items by `order`. */
export function byPool<T extends { readonly pool: DraftPool; readonly shape: Resources }>(
  items: T[],
  order: (a: T, b: T) => number,
): Group<T>[] {
  const groups: Group<T>[] = [];
  let group: Group<T> | undefined;
  for (const item of items.sort((a, b) => a.pool.index - b.pool.index || order(a, b))) {
    if (group?.next.pool === item.pool) group.members.push(item);
    else {
      group = new Group(item);
      groups.push(group);
    }
  }
  return groups;
}

/** What the search knows of a node's workers, for as long as they stay the same. */
interface Candidates {
  readonly version: number;
  /** By pool. Of a pool's workers in the same state, the one that is free soonest goes first. */
  readonly groups: readonly Group<Candidate>[];
  readonly lowestRank: number;
}

const candidatesByDraft = new WeakMap<Draft, (Candidates | undefined)[]>();

/** Gives each node's candidates, and works them out only when the node has changed. */
export function candidatesIn(draft: Draft): (node: DraftNode) => Candidates {
  const known = candidatesByDraft.get(draft) ?? new Array(draft.nodes.length).fill(undefined);
  candidatesByDraft.set(draft, known);
  return (node) => {
    if (known[node.index]?.version !== node.version) known[node.index] = candidatesOn(draft, node);
    return known[node.index];
  };
}

function candidatesOn({ steps }: Draft, { placements, version }: DraftNode): Candidates {
  steps.spend(2 * placements.length * Math.log2(2 + placements.length));
  const candidates: Candidate[] = [];
  let lowestRank = BUSY_RANK;
  for (const placement of placements) {
    if (!isStoppable(placement)) continue;
    const { pool, shape, worker } = placement;
    const rank = stopRank(placement);
    lowestRank = Math.min(lowestRank, rank);
    candidates.push({ placement, pool, shape, rank, drainMs: drainMs(worker, pool), standing: standingOf(placement) });
  }
  return { version, groups: byPool(candidates, (a, b) => a.rank - b.rank || a.drainMs - b.drainMs), lowestRank };
}
