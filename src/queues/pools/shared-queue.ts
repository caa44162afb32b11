import type { PoolSpec } from "../../ports/pool-spec.js";
import type { Cap, QueueFigures, Staff, Staffing } from "../../ports/queues.js";

interface Member extends Staff {
  readonly pool: PoolSpec;
}

type Totals = Record<"published" | "completed" | "failed", number>;

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
const slotsOf = ({ pool, workers }: Member): number => workers.length * pool.concurrency;

/** Divides the figures of one queue among the pools that serve it, so that each task is sized for once. */
export class SharedQueue {
  #last: { [Key in keyof Totals]?: number | undefined } = {};
  /** By pool name. The shares change, so each pool's running totals are built from its part of each step. */
  readonly #totals = new Map<string, Totals>();

  /** By pool name. */
  divide(figures: QueueFigures, pools: readonly PoolSpec[], staffing?: Staffing): Map<string, QueueFigures> {
    // A task that is left over goes to the first, and a pool with workers may have an idle one.
    const members = pools
      .map((pool): Member => ({ pool, workers: [], isStuck: false, ...staffing?.get(pool.name) }))
      .sort((a, b) => Math.sign(slotsOf(b)) - Math.sign(slotsOf(a)));
    const inFlight = divideInFlight(figures, members);
    const ready = divideReady(figures.ready, members, inFlight);
    const withheld = apportion(figures.withheld ?? 0, inFlight, members.map(slotsOf));
    const tasks = members.map((_, at) => (ready[at] ?? 0) + (inFlight[at] ?? 0));
    const ofLoad = fractions(tasks, members.map(slotsOf));
    const ofWork = fractions(inFlight, members.map(slotsOf));
    const { published, completed, failures } = figures;
    const now = { published, completed, failed: failures?.total };
    const step = (key: keyof Totals): number => Math.max(0, (now[key] ?? 0) - (this.#last[key] ?? now[key] ?? 0));

    const parts = members.map(({ pool }, at): [string, QueueFigures] => {
      const totals = this.#totals.get(pool.name) ?? { published: 0, completed: 0, failed: 0 };
      totals.published += step("published") * (ofLoad[at] ?? 0);
      totals.completed += step("completed") * (ofWork[at] ?? 0);
      totals.failed += step("failed") * (ofWork[at] ?? 0);
      this.#totals.set(pool.name, totals);
      const others = new Set(members.flatMap((other) => (other.pool === pool ? [] : other.workers)));
      const part = {
        ...figures,
        ready: ready[at] ?? 0,
        inFlight: figures.inFlight === null ? null : (inFlight[at] ?? 0),
        withheld: withheld[at],
        needsOneWorker: figures.needsOneWorker && at === 0,
        consumers: undefined,
        published: published === undefined ? undefined : totals.published,
        completed: completed === undefined ? undefined : totals.completed,
        activity: figures.activity && new Map([...figures.activity].filter(([id]) => !others.has(id))),
        oldestReadyMs: ready[at] ? figures.oldestReadyMs : undefined,
        failures: failures && { ...failures, total: failures.total && totals.failed, exact: false },
        cap: figures.cap && partOfCap(figures.cap, ofLoad[at] ?? 0),
      };
      return [pool.name, part];
    });
    this.#last = now;
    return new Map(parts);
  }
}

/** A worker that the queue names has its own tasks. The rest go by the slots of the other workers. */
function divideInFlight({ inFlight, activity }: QueueFigures, members: readonly Member[]): number[] {
  const named = members.map(({ workers }) => sum(workers.map((id) => activity?.get(id)?.tasks ?? 0)));
  if (sum(named) >= (inFlight ?? 0)) return apportion(inFlight ?? 0, named);
  const unnamed = members.map(
    ({ pool, workers }) => workers.filter((id) => !activity?.has(id)).length * pool.concurrency,
  );
  return apportion((inFlight ?? 0) - sum(named), unnamed, members.map(slotsOf)).map(
    (rest, at) => rest + (named[at] ?? 0),
  );
}

/** A stuck pool sees the part that it would have, and the others divide everything as if it were not there. */
function divideReady(ready: number, members: readonly Member[], inFlight: readonly number[]): number[] {
  const room = members.map(({ pool }, at) => Math.max(0, pool.max * pool.concurrency - (inFlight[at] ?? 0)));
  const weights = members.map(({ pool }) => pool.weight * pool.concurrency);
  const amongAll = fill(ready, weights, room);
  if (members.every(({ isStuck }) => isStuck)) return amongAll;
  const amongFree = fill(
    ready,
    weights.map((weight, at) => (members[at]?.isStuck ? 0 : weight)),
    room,
  );
  return members.map(({ isStuck }, at) => (isStuck ? amongAll : amongFree)[at] ?? 0);
}

/** By weight, but to none beyond its room while another has some. */
function fill(total: number, weights: readonly number[], room: readonly number[]): number[] {
  const given = weights.map(() => 0);
  while (sum(given) < total) {
    const free = weights.map((weight, at) => (weight > 0 ? (room[at] ?? 0) - (given[at] ?? 0) : 0));
    const isFull = free.every((each) => each <= 0);
    const shares = apportion(
      total - sum(given),
      weights.map((weight, at) => (isFull || (free[at] ?? 0) > 0 ? weight : 0)),
    );
    for (const [at, share] of shares.entries())
      given[at] = (given[at] ?? 0) + (isFull ? share : Math.min(share, free[at] ?? 0));
  }
  return given;
}

/** By the first weights that are not all 0, or else equally. */
function fractions(...choices: readonly (readonly number[])[]): number[] {
  const weights = choices.find((choice) => sum(choice) > 0) ?? choices[0]?.map(() => 1) ?? [];
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

/** Whole numbers in those proportions that add up to `total`. */
function apportion(total: number, ...choices: readonly (readonly number[])[]): number[] {
  let reached = 0;
  return fractions(...choices).map((fraction) => {
    const before = Math.round(reached * total);
    reached += fraction;
    return Math.round(reached * total) - before;
  });
}

function partOfCap({ tasks, workers, perSecond, cause }: Cap, fraction: number): Cap {
  const part = (limit: number | undefined) => (limit === undefined ? undefined : limit * fraction);
  return { tasks: part(tasks), workers: part(workers), perSecond: part(perSecond), cause };
}
