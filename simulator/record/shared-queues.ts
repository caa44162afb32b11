// The history has each pool's part of a shared queue. Tasks move between those parts as the pools' sizes change,
// so only their sum tells what arrived and how long it took.
import type { PoolSetup } from "../../src/journal/history.js";
import type { Reading } from "./flow.js";

type Member = { readonly setup: PoolSetup };

/** Pools that shared queues link, also through other pools. One that shares none is a group of its own. */
export function linkedGroups<Pool extends Member>(pools: readonly Pool[]): Pool[][] {
  let groups: Pool[][] = [];
  for (const pool of pools) {
    const shares = ({ setup }: Pool) => setup.queues?.some((queue) => pool.setup.queues?.includes(queue));
    const linked = groups.filter((group) => group.some(shares));
    groups = [...groups.filter((group) => !linked.includes(group)), [...linked.flat(), pool]];
  }
  return groups;
}

export function sumOfReadings(ofEachPool: readonly (readonly Reading[])[]): Reading[] {
  const add = (a: number | undefined, b: number | undefined) =>
    a === undefined || b === undefined ? undefined : a + b;
  const byTime = new Map<number, Reading>();
  for (const next of ofEachPool.flat()) {
    const sum = byTime.get(next.atMs);
    byTime.set(
      next.atMs,
      sum
        ? {
            atMs: sum.atMs,
            ready: sum.ready + next.ready,
            inFlight: add(sum.inFlight ?? undefined, next.inFlight ?? undefined) ?? null,
            published: add(sum.published, next.published),
            completed: add(sum.completed, next.completed),
            lagMs: Math.max(sum.lagMs ?? 0, next.lagMs ?? 0),
            slots: sum.slots + next.slots,
          }
        : next,
    );
  }
  return [...byTime.values()].sort((a, b) => a.atMs - b.atMs);
}

/** A scenario judges a task by the pool whose load it is, so a group's load goes to the pool with the tightest target. */
export function ownerOfLoad<Pool extends Member>(group: readonly Pool[]): Pool | undefined {
  const targetMs = ({ setup }: Pool): number => setup.maxWaitMs ?? Number.MAX_VALUE;
  return group.toSorted((a, b) => targetMs(a) - targetMs(b))[0];
}

export function sharingNote(group: readonly Member[], owner: Member): string {
  const names = group.map(({ setup }) => setup.name).join(", ");
  const queues = new Set(group.flatMap(({ setup }) => setup.queues ?? []));
  const shared =
    queues.size > 1 ? `queues, so ${[...queues].join(", ")} are recorded as one that all serve` : "a queue";
  return `Pools ${names} share ${shared}. Its tasks count as those of ${owner.setup.name}.`;
}
