import type { Plan, Start, Stop } from "../model/plan.js";
import type { Snapshot } from "../model/snapshot.js";
import { Draft, isOnTurn, isPending } from "./draft.js";
import { roomForJobs } from "./explain/blocked-jobs.js";
import { outcomes } from "./explain/outcomes.js";
import { startReason, stopReason } from "./explain/reasons.js";
import { consolidate } from "./phases/consolidate.js";
import { exchange, sweep } from "./phases/exchange.js";
import { placeExisting, stopSurplus, unreplaceablePools } from "./phases/existing-workers.js";
import { fill } from "./phases/fill.js";
import { forceKill } from "./phases/force-kill.js";
import { placeFirstWorkers, placeFloors } from "./phases/guarantees.js";
import { moveWaiting } from "./phases/move-waiting.js";
import { divideTeams, shortOfTheirShare } from "./phases/teams.js";
import { stopMethod } from "./policy/may-stop.js";
import { MANY_SWITCHES, MAX_ROUNDS } from "./tuning.js";

/** Decides how many workers each pool should have, and where. Pure: the same snapshot gives the same plan. */
export function plan(snapshot: Snapshot): Plan {
  let draft = firstDraft(snapshot, new Set());
  const unreplaceable = unreplaceablePools(draft);
  if (unreplaceable.size > 0) draft = firstDraft(snapshot, unreplaceable);
  const placeable = shortOfTheirShare(draft);
  if (placeable.size > 0) draft = firstDraft(snapshot, unreplaceable, placeable);
  if (snapshot.gate !== "closed") {
    fill(draft);
    settle(draft);
  }
  if (snapshot.gate === "open" && snapshot.policy.consolidate) consolidate(draft);
  return {
    outcomes: outcomes(draft),
    start: starts(draft),
    stop: stops(draft),
    ...(draft.steps.ranOut && { partial: true }),
    ...(snapshot.blocked && { blocked: roomForJobs(draft) }),
  };
}

/** What the guarantees alone ask for. The pools in `unreplaceable` give up their retiring workers before any replacement is up. */
function firstDraft(
  snapshot: Snapshot,
  unreplaceable: ReadonlySet<string>,
  placeable?: ReadonlyMap<string, number>,
): Draft {
  const draft = new Draft(snapshot);
  divideTeams(draft, placeable);
  placeExisting(draft, unreplaceable);
  if (snapshot.gate === "open") stopSurplus(draft);
  forceKill(draft);
  if (snapshot.gate === "closed") {
    placeFloors(draft);
  } else {
    moveWaiting(draft);
    placeFirstWorkers(draft);
    placeFloors(draft);
  }
  return draft;
}

/** Rule 5: goes on until a round changes nothing, first as this plan sees it and then as the next one would. */
function settle(draft: Draft): void {
  const changesBy = (search: () => void): number => {
    const before = draft.changes;
    search();
    place(draft);
    return draft.changes - before;
  };
  const changes = changesBy(() => exchange(draft));
  if (changes > 0) changesBy(() => sweep(draft, { pastMargin: changes >= MANY_SWITCHES }));
  else if (!draft.nodes.some(({ placements }) => placements.some(isPending))) return;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    if (changesBy(() => sweep(draft, { asIfLaunched: true })) === 0) return;
  }
}

/** Guarantees first, and then free room. */
function place(draft: Draft): void {
  placeFirstWorkers(draft);
  placeFloors(draft);
  fill(draft);
}

function starts(draft: Draft): Start[] {
  return draft.nodes.flatMap(({ spec, placements }) =>
    placements
      .filter(({ worker, pool }) => !worker && !pool.blockedJob)
      .map((placement) => {
        const onTurn = isOnTurn(placement);
        return {
          pool: placement.pool.spec.name,
          node: spec.id,
          reason: startReason(placement),
          ...(onTurn && { onTurn }),
        };
      }),
  );
}

function stops(draft: Draft): Stop[] {
  const all = [...draft.otherStops.values()];
  for (const placement of draft.nodes.flatMap(({ stopped }) => stopped)) {
    const { worker } = placement;
    if (!worker || draft.otherStops.has(worker.id)) continue;
    const how = stopMethod(draft.snapshot.policy, worker, placement.pool, placement.why);
    all.push({ worker: worker.id, how, reason: stopReason(placement, how) });
  }
  return all;
}
