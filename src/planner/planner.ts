import type { Plan, Start, Stop } from "../model/plan.js";
import type { Snapshot } from "../model/snapshot.js";
import { Draft, isOnTurn, isPending } from "./draft.js";
import { exchange } from "./exchange.js";
import { fill } from "./fill.js";
import { forceKill } from "./force-kill.js";
import { placeFirstWorkers, placeFloors } from "./guarantees.js";
import { hasten } from "./hasten.js";
import { outcomes } from "./outcomes.js";
import { startReason, stopMethod, stopReason } from "./reasons.js";
import { seatExisting, stopSurplus } from "./retire.js";

/** Every step raises the plan's value, so the search ends by itself; this only bounds its time. */
const MAX_ROUNDS = 40;

/** Decides how many workers each pool should have, and where. Pure: the same snapshot gives the same plan. */
export function plan(snapshot: Snapshot): Plan {
  const draft = new Draft(snapshot);
  seatExisting(draft);
  if (snapshot.gate === "open") stopSurplus(draft);
  forceKill(draft);
  if (snapshot.gate !== "closed") {
    hasten(draft);
    place(draft);
    settle(draft);
  }
  return { outcomes: outcomes(draft), start: starts(draft), stop: stops(draft) };
}

/** Rule 5: goes on until a round changes nothing, first as this plan sees it and then as the next one would. */
function settle(draft: Draft): void {
  const changesSomething = (asIfLaunched: boolean): boolean => {
    const before = draft.changes;
    exchange(draft, asIfLaunched);
    place(draft);
    return draft.changes !== before;
  };
  const launchesSomething = (): boolean => draft.sites.some(({ seats }) => seats.some(isPending));
  for (let round = 0; round < MAX_ROUNDS; round++) {
    if (!changesSomething(false) && !(launchesSomething() && changesSomething(true))) return;
  }
}

/** Guarantees first, and then free room. */
function place(draft: Draft): void {
  placeFirstWorkers(draft);
  placeFloors(draft);
  fill(draft);
}

function starts(draft: Draft): Start[] {
  return draft.sites.flatMap(({ node, seats }) =>
    seats
      .filter(({ worker }) => !worker)
      .map((seat) => {
        const onTurn = isOnTurn(seat);
        return { pool: seat.tenant.pool.name, node: node.id, reason: startReason(seat), ...(onTurn && { onTurn }) };
      }),
  );
}

function stops(draft: Draft): Stop[] {
  const all = [...draft.otherStops.values()];
  for (const seat of draft.sites.flatMap(({ stopped }) => stopped)) {
    const { worker } = seat;
    if (!worker || draft.otherStops.has(worker.id)) continue;
    all.push({ worker: worker.id, how: stopMethod(draft, worker), reason: stopReason(seat) });
  }
  return all;
}
