import { minus } from "../model/resources.js";
import { type Draft, isPending, type Seat } from "./draft.js";
import { mostSimilar, sitesWithRoom } from "./fill.js";
import { isBlocked } from "./retire.js";
import { cheapestToClear, ordinal, stoppable } from "./victims.js";

/** Moves workers that wait for draining room to room that can be had at once: free, or held by idle spare workers. */
export function hasten(draft: Draft): void {
  const worth = ({ tenant }: Seat): number =>
    tenant.launched ? tenant.value(tenant.count) / tenant.size : Number.MAX_VALUE;
  const blocked = draft.sites.flatMap(({ seats }) => seats.filter(isBlocked)).sort((a, b) => worth(b) - worth(a));
  const hopeless = new Set<unknown>();
  for (const seat of blocked) {
    if (
      hopeless.has(seat.tenant) ||
      seat.tenant.demand.held ||
      seat.worker?.fixed ||
      seat.why?.kind === "force-kill" ||
      !isBlocked(seat)
    )
      continue;
    if (!move(draft, seat)) hopeless.add(seat.tenant);
  }
}

function move(draft: Draft, seat: Seat): boolean {
  const { tenant, shape } = seat;
  const price = (other: Seat, chosen: readonly Seat[]): number =>
    other.worker?.state === "idle" && other.tenant !== tenant && other.tenant.isSpare(ordinal(other, chosen))
      ? other.tenant.size
      : Number.POSITIVE_INFINITY;
  const free = mostSimilar(shape, sitesWithRoom(tenant, draft.sites, true));
  for (const site of free ? [free] : draft.sites) {
    if (site === seat.site || !tenant.mayUse(site.node)) continue;
    const victims = cheapestToClear(
      shape,
      minus(site.free, site.late),
      stoppable(site).filter((s) => !isPending(s)),
      price,
    );
    if (!victims) continue;
    const { why } = seat;
    draft.remove(seat, { kind: "sooner" });
    for (const victim of victims) draft.remove(victim, { kind: "share", for: tenant });
    draft.add(tenant, site, why);
    return true;
  }
  return false;
}
