import { fits, minus, plus, type Resources, TOLERANCE } from "../../model/resources.js";
import type { StopCost } from "../policy/may-stop.js";
import type { StepBudget } from "../step-budget.js";

/** Something on a node whose room can be had. */
interface Holder {
  readonly shape: Resources;
}

/** What a worker needs, and the room and the free places under `maxWorkers` that there are for it. */
export interface Want {
  readonly shape: Resources;
  readonly room: Resources;
  readonly places: number;
}

/** Who has to go, what each costs, and the room that there is then. */
export interface Clearing<H> {
  readonly victims: H[];
  readonly costs: StopCost[];
  room: Resources;
}

/** What removing a holder costs once so many of its group have gone, or nothing if it must stay. */
export type CostOf<H> = (holder: H, gone: number) => StopCost | undefined;

/**
 * Holders that go in a fixed order, such as one pool's workers on a node. A plan spends most of its time on these, so a
 * group is kept while its node stays the same, and holds the search's place in it rather than have that allocated.
 */
export class Group<H extends Holder> {
  readonly members: H[];
  /** The next member that may go, and its cost. The cost is unset when none is left. */
  next: H;
  cost: StopCost | undefined;
  #at = 0;
  #gone = 0;

  constructor(first: H) {
    this.members = [first];
    this.next = first;
  }

  rewind(costOf: CostOf<H>): void {
    this.#gone = 0;
    this.#seek(0, costOf);
  }

  /** Passes over the next member, which has gone or stays. */
  advance(hasGone: boolean, costOf: CostOf<H>): void {
    if (hasGone) this.#gone++;
    this.#seek(this.#at + 1, costOf);
  }

  #seek(from: number, costOf: CostOf<H>): void {
    const { members } = this;
    let cost: StopCost | undefined;
    for (let at = from; !cost && at < members.length; at++) {
      this.#at = at;
      this.next = members[at] as H;
      cost = costOf(this.next, this.#gone);
    }
    this.cost = cost;
  }
}

/**
 * The cheapest holders to remove for what is wanted, or nothing if that cannot be done. It takes the holder that costs
 * the least for what it makes up of the lack, again and again.
 */
export function cheapestToClear<H extends Holder>(
  steps: StepBudget,
  want: Want,
  groups: readonly Group<H>[],
  costOf: CostOf<H>,
): Clearing<H> | undefined {
  const clearing: Clearing<H> = { victims: [], costs: [], room: want.room };
  const { victims, costs } = clearing;
  while (!fits(want.shape, clearing.room) || want.places + victims.length < 1) {
    steps.spend(groups.length);
    if (victims.length === 0) for (const group of groups) group.rewind(costOf);
    const best = cheapest(groups, want.shape, clearing.room, want.places + victims.length < 1, costOf);
    if (!best?.cost) return undefined;
    victims.push(best.next);
    costs.push(best.cost);
    clearing.room = plus(clearing.room, best.next.shape);
    best.advance(true, costOf);
  }
  // A later, larger choice can make an earlier one needless.
  for (let at = victims.length - 2; at >= 0 && want.places + victims.length > 1; at--) {
    const without = minus(clearing.room, (victims[at] as H).shape);
    if (!fits(want.shape, without)) continue;
    clearing.room = without;
    victims.splice(at, 1);
    costs.splice(at, 1);
  }
  return clearing;
}

function cheapest<H extends Holder>(
  groups: readonly Group<H>[],
  shape: Resources,
  room: Resources,
  lacksPlace: boolean,
  costOf: CostOf<H>,
): Group<H> | undefined {
  const cpu = shape.cpu - room.cpu;
  const memoryMb = shape.memoryMb - room.memoryMb;
  const gpu = shape.gpu - room.gpu;
  // What a unit of each resource helps, as a part of the worker.
  const perCpu = cpu > TOLERANCE && shape.cpu > 0 ? 1 / shape.cpu : 0;
  const perMb = memoryMb > TOLERANCE && shape.memoryMb > 0 ? 1 / shape.memoryMb : 0;
  const perGpu = gpu > TOLERANCE && shape.gpu > 0 ? 1 / shape.gpu : 0;
  let best: Group<H> | undefined;
  let bestTier = Number.POSITIVE_INFINITY;
  let bestRate = 0;
  for (const group of groups) {
    while (group.cost && group.cost.tier <= bestTier) {
      const held = group.next.shape;
      const help =
        Math.min(held.cpu, cpu) * perCpu +
        Math.min(held.memoryMb, memoryMb) * perMb +
        Math.min(held.gpu, gpu) * perGpu +
        (lacksPlace ? 1 : 0);
      if (help <= 0) {
        group.advance(false, costOf);
        continue;
      }
      const rate = group.cost.amount / help;
      if (group.cost.tier < bestTier || rate < bestRate) {
        best = group;
        bestTier = group.cost.tier;
        bestRate = rate;
      }
      break;
    }
  }
  return best;
}

export function totalCost(costs: readonly StopCost[], tier: StopCost["tier"]): number {
  let total = 0;
  for (const cost of costs) if (cost.tier === tier) total += cost.amount;
  return total;
}
