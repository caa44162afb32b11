import type { Resources } from "../../model/resources.js";
import { type Draft, type DraftNode, hasPlaceOn, type Placement } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { type Claim, STANDINGS, type StopCost, stopCost } from "../policy/may-stop.js";
import { STEPS } from "../tuning.js";
import { type Candidates, candidatesOn } from "./candidates.js";
import { type Clearing, cheapestToClear, type Pricing } from "./cheapest-to-clear.js";

/** What `stopCost` last said, for claims to a share that differ only in whom they are for. */
export class KnownCosts {
  /** By pool and standing: the pool's count then, and the answer. */
  readonly counts: number[];
  readonly costs: (StopCost | null)[];

  constructor({ pools, blockedJobs }: Draft) {
    this.counts = new Array((pools.length + blockedJobs.length) * STANDINGS).fill(-1);
    this.costs = new Array(this.counts.length).fill(null);
  }
}

/** Finds whom to stop for one claim. */
export class VictimSearch implements Pricing<Placement, Candidates> {
  readonly draft: Draft;
  readonly claim: Claim;
  readonly #known: KnownCosts | undefined;

  constructor(draft: Draft, claim: Claim, known?: KnownCosts) {
    this.draft = draft;
    this.claim = claim;
    this.#known = known;
  }

  /** The cheapest workers to stop on the node so that the claimant's fits in `room`, or nothing if that cannot be done. */
  on(node: DraftNode, room: Resources, places = node.places): Clearing<Placement> | undefined {
    const { draft, claim } = this;
    draft.steps.spend(1);
    if (!claim.for.mayUse(node) || !hasPlaceOn(node, claim.for)) return undefined;
    draft.steps.spend(STEPS.tryNode + node.placements.length * (this.#known ? 1 : STEPS.askPolicy));
    return cheapestToClear(draft.steps, { shape: claim.for.spec.shape, room, places }, candidatesOn(draft, node), this);
  }

  costOf(placement: Placement, gone: number): StopCost | undefined {
    return stopCost(this.draft, this.claim, placement, placement.pool.count - gone);
  }

  knownCost({ groups, pools, standings }: Candidates, group: number): StopCost | null | undefined {
    const pool = pools[group] as DraftPool;
    const standing = standings[group] as number;
    if (pool === this.claim.for) return null;
    if (!this.#known || standing < 0) return undefined;
    const { counts, costs } = this.#known;
    const at = pool.index * STANDINGS + standing;
    if (counts[at] !== pool.count) {
      counts[at] = pool.count;
      costs[at] = this.costOf(groups[group]?.[0] as Placement, 0) ?? null;
    }
    return costs[at];
  }
}
