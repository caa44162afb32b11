import { type Draft, isPending, type Placement, type Why } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { lacksFirstWorker } from "../policy/may-grow.js";
import { type Opening, openings, take } from "../search/openings.js";
import { RELOCATION_TRIES } from "../tuning.js";

/** Takes the opening, if there is one, until the try that it is part of fails. */
type TryOut = (why: Why & { for: DraftPool }, opening: Opening | undefined) => boolean;

/** First workers may all fit if those in the way move to other nodes. */
export function relocateForFirstWorker(draft: Draft, pool: DraftPool, breadth: number): boolean {
  return tryEach(draft, openings(draft, { kind: "relocation", for: pool }, breadth), (first, tryOut) => {
    const moveElsewhere = (other: DraftPool): boolean => {
      const claim = { kind: "first-worker", for: other } as const;
      return lacksFirstWorker(other) && tryOut(claim, openings(draft, claim, breadth)[0]);
    };
    tryOut({ kind: "first-worker", for: pool }, first);
    const displaced = [...new Set(first.victims.map((victim) => victim.pool))];
    return displaced.filter(({ count, demand }) => count === 0 && demand.active).every(moveElsewhere);
  });
}

/**
 * A first worker, `min` or pin outranks a blocked job, but has no right to one node. One that runs moves only to free
 * room; one that has yet to start may make room elsewhere, as it might have in the first place.
 */
export function relocateForJob(draft: Draft, job: DraftPool, breadth: number): boolean {
  const mayMove = ({ pool: { blockedJob, demand, spec } }: Placement): boolean =>
    !blockedJob && !demand.held && !job.blockedJob?.exceptPools?.includes(spec.name);
  const all = openings(draft, { kind: "relocation", for: job }, breadth);
  const movable = all.filter(({ victims }) => victims.every(mayMove));
  return tryEach(draft, movable, (first, tryOut) => {
    tryOut({ kind: "blocked-job", for: job }, first);
    return first.victims.every((victim) => {
      const { pool } = victim;
      const isFirst = lacksFirstWorker(pool);
      if (!isFirst && pool.count >= pool.demand.minimum) return true;
      const claim = { kind: isFirst ? "first-worker" : "floor", for: pool } as const;
      const mayStop = (other: Placement): boolean => isPending(victim) && !other.pool.blockedJob;
      const elsewhere = openings(draft, claim, breadth).find(({ victims }) => victims.every(mayStop));
      return tryOut(claim, elsewhere);
    });
  });
}

/** Keeps the first try that works. One that fails is undone. */
function tryEach(draft: Draft, all: readonly Opening[], works: (first: Opening, tryOut: TryOut) => boolean): boolean {
  const { changes } = draft;
  for (const first of all.slice(0, RELOCATION_TRIES)) {
    const undo: (() => void)[] = [];
    const tryOut: TryOut = (why, opening) => {
      if (!opening) return false;
      const before = opening.victims.map((victim) => ({ victim, why: victim.why }));
      // The worker that is added may be one that was to stop, and must then stop for its own reason again.
      const whyStopped = new Map(opening.node.stopped.map((placement) => [placement, placement.why]));
      const added = take(draft, opening, why);
      undo.unshift(() => {
        draft.remove(added, whyStopped.get(added) ?? why);
        for (const { victim, why } of before) draft.place(victim, why);
      });
      return true;
    };
    if (works(first, tryOut)) return true;
    for (const step of undo) step();
  }
  draft.changes = changes;
  return false;
}
