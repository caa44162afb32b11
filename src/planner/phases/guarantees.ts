import type { Draft, DraftNode } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { lacksFirstWorker } from "../policy/may-grow.js";
import { turnAfterMs } from "../policy/may-stop.js";
import { freeOpening, type Opening, openingOn, openings, take } from "../search/openings.js";
import { Shortlist } from "../search/shortlist.js";
import { RELOCATION_TRIES } from "../tuning.js";

/** Rule 4: every pool with tasks gets a worker, the longest starved first. */
export function placeFirstWorkers(draft: Draft): void {
  const lacking = draft.pools.filter(lacksFirstWorker);
  lacking.sort((a, b) => b.spec.starvedForMs - a.spec.starvedForMs || b.size - a.size);
  for (const pool of lacking) {
    const claim = { kind: "first-worker", for: pool } as const;
    const opening = freeOpening(draft, pool) ?? openings(draft, claim)[0];
    if (opening) take(draft, opening, claim);
    else if (!pool.demand.held && draft.snapshot.gate === "open" && !relocate(draft, pool)) takeTurn(draft, pool);
  }
}

/** Raises pools to their `min`, pin or due time, a worker each in turn, so evenly where there is not room for all. */
export function placeFloors(draft: Draft): void {
  const short = new Set(draft.pools.filter(({ count, demand }) => count < demand.floor));
  const shortlists = new Map<DraftPool, Shortlist>();
  const contested = (pool: DraftPool): Opening | undefined => {
    const find = (node: DraftNode): Opening | undefined => openingOn(draft, { kind: "floor", for: pool }, node);
    const cost = (node: DraftNode): number => -(find(node)?.score ?? Number.NEGATIVE_INFINITY);
    const shortlist = shortlists.get(pool) ?? new Shortlist(draft.nodes, cost);
    shortlists.set(pool, shortlist);
    return shortlist.best(find);
  };
  while (short.size > 0) {
    for (const pool of short) {
      const opening = (shortlists.has(pool) ? undefined : freeOpening(draft, pool)) ?? contested(pool);
      if (opening) take(draft, opening, { kind: "floor", for: pool });
      if (!opening || pool.count >= pool.demand.floor) short.delete(pool);
    }
  }
}

function takeTurn(draft: Draft, pool: DraftPool): void {
  const { starvedForMs } = pool.spec;
  if (starvedForMs === 0 || starvedForMs < turnAfterMs(draft.snapshot.policy)) return;
  const claim = { kind: "turn", for: pool } as const;
  const [opening] = openings(draft, claim);
  if (opening) take(draft, opening, claim);
}

/** First workers may all fit if those in the way move to other nodes. A try that fails is undone. */
function relocate(draft: Draft, pool: DraftPool): boolean {
  const { changes } = draft;
  for (const first of openings(draft, { kind: "relocation", for: pool }).slice(0, RELOCATION_TRIES)) {
    const undo: (() => void)[] = [];
    const tryOut = (claimant: DraftPool, opening: Opening | undefined): boolean => {
      if (!opening) return false;
      const before = opening.victims.map((victim) => ({ victim, why: victim.why }));
      const why = { kind: "first-worker", for: claimant } as const;
      const added = take(draft, opening, why);
      undo.unshift(() => {
        draft.remove(added, why);
        for (const { victim, why } of before) draft.place(victim, why);
      });
      return true;
    };
    const moveElsewhere = (other: DraftPool): boolean =>
      lacksFirstWorker(other) && tryOut(other, openings(draft, { kind: "first-worker", for: other })[0]);
    tryOut(pool, first);
    const displaced = [...new Set(first.victims.map((victim) => victim.pool))];
    if (displaced.filter(({ count, demand }) => count === 0 && demand.active).every(moveElsewhere)) return true;
    for (const step of undo) step();
  }
  draft.changes = changes;
  return false;
}
