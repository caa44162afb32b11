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

/** A node's holders, in groups whose members go in a fixed order, such as the workers of one pool. */
export interface Lineup<H> {
  readonly groups: readonly (readonly H[])[];
  /** The cpu, memory and GPUs of each group's first. Reading them from one array makes a large plan twice as fast. */
  readonly firstShapes: readonly number[];
}

export function lineupOf<H extends Holder>(groups: readonly (readonly H[])[]): Lineup<H> {
  const firstShapes: number[] = [];
  for (const group of groups) {
    const { cpu, memoryMb, gpu } = (group[0] as H).shape;
    firstShapes.push(cpu, memoryMb, gpu);
  }
  return { groups, firstShapes };
}

export interface Pricing<H, L extends Lineup<H> = Lineup<H>> {
  /** What removing a holder costs once so many of its group have gone, or nothing if it must stay. */
  costOf(holder: H, gone: number): StopCost | undefined;
  /** The cost of a group's first, where that is known without a look at it. `null` says that the whole group stays. */
  knownCost?(lineup: L, group: number): StopCost | null | undefined;
}

// By group: the member that goes next, how many have gone, and that member's shape and cost. A plan clears up to
// millions of nodes, so these are reused. Every search sets them before it reads them.
const next: number[] = [];
const gone: number[] = [];
const nextShapes: number[] = [];
const nextCosts: (StopCost | undefined)[] = [];

/**
 * The cheapest holders to remove for what is wanted, or nothing if that cannot be done. It takes the holder that costs
 * the least for what it makes up of the lack, again and again.
 */
export function cheapestToClear<H extends Holder, L extends Lineup<H>>(
  steps: StepBudget,
  { shape, room, places }: Want,
  lineup: L & Lineup<H>,
  pricing: Pricing<H, L>,
): Clearing<H> | undefined {
  const { groups } = lineup;
  const clearing: Clearing<H> = { victims: [], costs: [], room };
  const { victims, costs } = clearing;
  for (let taken = -1; !fits(shape, clearing.room) || places + victims.length < 1; ) {
    steps.spend(groups.length);
    if (taken < 0) begin(lineup, pricing);
    else seek(groups, taken, (next[taken] as number) + 1, pricing);
    taken = cheapest(groups, shape, clearing.room, places + victims.length < 1, pricing);
    if (taken < 0) return undefined;
    const victim = groups[taken]?.[next[taken] as number] as H;
    victims.push(victim);
    costs.push(nextCosts[taken] as StopCost);
    gone[taken] = (gone[taken] as number) + 1;
    clearing.room = plus(clearing.room, victim.shape);
  }
  // A later, larger choice can make an earlier one needless.
  for (let at = victims.length - 2; at >= 0 && places + victims.length > 1; at--) {
    const without = minus(clearing.room, (victims[at] as H).shape);
    if (!fits(shape, without)) continue;
    clearing.room = without;
    victims.splice(at, 1);
    costs.splice(at, 1);
  }
  return clearing;
}

function begin<H extends Holder, L extends Lineup<H>>(lineup: L & Lineup<H>, pricing: Pricing<H, L>): void {
  const { groups, firstShapes } = lineup;
  for (let at = 0; at < firstShapes.length; at++) nextShapes[at] = firstShapes[at] as number;
  for (let group = 0; group < groups.length; group++) {
    const known = pricing.knownCost?.(lineup, group);
    next[group] = gone[group] = 0;
    nextCosts[group] = known ?? undefined;
    if (known === undefined) seek(groups, group, 0, pricing);
  }
}

/** Moves on to the group's first member, of those from `from`, that may go. */
function seek<H extends Holder>(
  groups: Lineup<H>["groups"],
  group: number,
  from: number,
  pricing: Pick<Pricing<H>, "costOf">,
): void {
  const members = groups[group] as readonly H[];
  nextCosts[group] = undefined;
  for (let at = from; at < members.length && !nextCosts[group]; at++) {
    const member = members[at] as H;
    next[group] = at;
    nextCosts[group] = pricing.costOf(member, gone[group] as number);
    nextShapes[3 * group] = member.shape.cpu;
    nextShapes[3 * group + 1] = member.shape.memoryMb;
    nextShapes[3 * group + 2] = member.shape.gpu;
  }
}

/** The group whose next member costs the least for how much it helps, or -1. */
function cheapest<H extends Holder>(
  groups: Lineup<H>["groups"],
  shape: Resources,
  room: Resources,
  lacksPlace: boolean,
  pricing: Pick<Pricing<H>, "costOf">,
): number {
  const cpu = shape.cpu - room.cpu;
  const memoryMb = shape.memoryMb - room.memoryMb;
  const gpu = shape.gpu - room.gpu;
  // What a unit of each resource helps, as a part of the worker.
  const perCpu = cpu > TOLERANCE && shape.cpu > 0 ? 1 / shape.cpu : 0;
  const perMb = memoryMb > TOLERANCE && shape.memoryMb > 0 ? 1 / shape.memoryMb : 0;
  const perGpu = gpu > TOLERANCE && shape.gpu > 0 ? 1 / shape.gpu : 0;
  let best = -1;
  let bestTier = Number.POSITIVE_INFINITY;
  let bestRate = 0;
  for (let group = 0; group < groups.length; group++) {
    const cost = nextCosts[group];
    if (!cost || cost.tier > bestTier) continue;
    let help = lacksPlace ? 1 : 0;
    if (perCpu > 0) help += Math.min(nextShapes[3 * group] as number, cpu) * perCpu;
    if (perMb > 0) help += Math.min(nextShapes[3 * group + 1] as number, memoryMb) * perMb;
    if (perGpu > 0) help += Math.min(nextShapes[3 * group + 2] as number, gpu) * perGpu;
    if (help === 0) {
      // A later member may have another shape, so the group is looked at again.
      seek(groups, group, (next[group] as number) + 1, pricing);
      group--;
    } else if (cost.tier < bestTier || cost.amount / help < bestRate) {
      best = group;
      bestTier = cost.tier;
      bestRate = cost.amount / help;
    }
  }
  return best;
}

export function totalCost(costs: readonly StopCost[], tier: StopCost["tier"]): number {
  let total = 0;
  for (const cost of costs) if (cost.tier === tier) total += cost.amount;
  return total;
}
