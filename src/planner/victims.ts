import { fits, minus, plus, type Resources } from "../model/resources.js";
import type { Worker } from "../model/snapshot.js";
import { type Draft, isOnTurn, mayBeBusy, type Seat, type Site, stopRank } from "./draft.js";
import type { Tenant } from "./tenant.js";

/** Something on a node whose room can be had. */
interface Holder {
  readonly shape: Resources;
}

/**
 * The cheapest holders to remove so that `shape` fits in `room`, or nothing if that cannot be done.
 * `price` is told the holders chosen so far, and must not fall as they grow. `Infinity` rules a holder out.
 */
export function cheapestToClear<H extends Holder>(
  shape: Resources,
  room: Resources,
  holders: readonly H[],
  price: (holder: H, chosen: readonly H[]) => number,
): H[] | undefined {
  const chosen: H[] = [];
  // The last known price is a lower bound, which spares asking again for most holders.
  const prices = holders.map(() => 0);
  let free = room;
  while (!fits(shape, free)) {
    let bestAt = -1;
    let bestRate = Number.POSITIVE_INFINITY;
    for (let at = 0; at < holders.length; at++) {
      const holder = holders[at] as H;
      const help = helpTowards(shape, free, holder.shape);
      if (help === 0 || (prices[at] as number) / help >= bestRate) continue;
      const asked = price(holder, chosen);
      prices[at] = asked;
      if (asked / help >= bestRate) continue;
      bestAt = at;
      bestRate = asked / help;
    }
    const best = holders[bestAt];
    if (!best) return undefined;
    prices[bestAt] = Number.POSITIVE_INFINITY;
    chosen.push(best);
    free = plus(free, best.shape);
  }
  // A later, larger choice can make an earlier one needless.
  for (let index = chosen.length - 2; index >= 0; index--) {
    const without = minus(free, (chosen[index] as H).shape);
    if (!fits(shape, without)) continue;
    free = without;
    chosen.splice(index, 1);
  }
  return chosen;
}

export function totalPrice<H>(holders: readonly H[], price: (holder: H, chosen: readonly H[]) => number): number {
  return holders.reduce((total, holder, index) => total + price(holder, holders.slice(0, index)), 0);
}

/** How much of what `shape` lacks in `free` a holder would give, summed over the resources. */
function helpTowards(shape: Resources, free: Resources, held: Resources): number {
  return (
    partGiven(shape.cpu, free.cpu, held.cpu) +
    partGiven(shape.memoryMb, free.memoryMb, held.memoryMb) +
    partGiven(shape.gpu, free.gpu, held.gpu)
  );
}

function partGiven(need: number, have: number, gives: number): number {
  return need > have && need > 0 ? Math.min(gives, need - have) / need : 0;
}

/** Which of its pool's workers `seat` would be, counted from the first, once `chosen` have gone. */
export function ordinal(seat: Seat, chosen: readonly Seat[]): number {
  let k = seat.tenant.count;
  for (const other of chosen) if (other.tenant === seat.tenant) k--;
  return k;
}

/** The seats that may be given up at all, by pool, and within a pool in the order in which they should be. */
export function stoppable(site: Site): readonly Seat[] {
  site.stoppable ??= site.seats
    .filter((seat) => {
      const { worker, tenant } = seat;
      if (tenant.pool.paused || worker?.fixed) return false;
      if (!isOnTurn(seat)) return true;
      // A pill lets a busy worker finish the task that its turn is for, if that task is worth a start-up.
      const { taskTimeMs, startupMs } = tenant.pool;
      return worker?.state === "busy" && (worker.busyForMs ?? startupMs) + taskTimeMs >= startupMs;
    })
    .sort((a, b) => a.tenant.index - b.tenant.index || stopRank(a) - stopRank(b));
  return site.stoppable;
}

/** How long a worker is expected to hold its room after a pill. Long tasks tend to go on, so age counts against it. */
export function drainMs(worker: Worker | undefined, tenant: Tenant | undefined): number {
  if (!worker || (!mayBeBusy(worker) && worker.state !== "draining")) return 0;
  const taskTimeMs = tenant?.pool.taskTimeMs ?? 0;
  const ageMs = worker.busyForMs ?? worker.drainingForMs ?? taskTimeMs / 2;
  return Math.max(taskTimeMs - ageMs / 2, ageMs / 2);
}

/** How long until `shape` could start on the site, once `victims` have had their pills too. */
export function delayMs(draft: Draft, site: Site, shape: Resources, victims: readonly Seat[]): number {
  let free = minus(site.free, site.late);
  if (fits(shape, free)) return 0;
  const leaving = site.draining.map((worker) => ({
    shape: worker.shape,
    inMs: drainMs(worker, draft.tenantOf(worker)),
  }));
  for (const { worker, tenant, shape } of site.stopped)
    if (mayBeBusy(worker)) leaving.push({ shape, inMs: drainMs(worker, tenant) });
  for (const { worker, tenant, shape } of victims) leaving.push({ shape, inMs: drainMs(worker, tenant) });
  let waitMs = 0;
  for (const next of leaving.sort((a, b) => a.inMs - b.inMs)) {
    if (fits(shape, free)) break;
    free = plus(free, next.shape);
    waitMs = next.inMs;
  }
  return waitMs;
}

/** The part of `shape` that the site lacks, in whichever resource it lacks the most. */
export function lacking({ cpu, memoryMb }: Resources, { free }: Site): number {
  return Math.max(1 - free.cpu / cpu, 1 - free.memoryMb / memoryMb, 0.01);
}
