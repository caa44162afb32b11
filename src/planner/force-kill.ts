import { formatDuration } from "../model/format.js";
import { minus, plus, type Resources } from "../model/resources.js";
import type { Worker } from "../model/snapshot.js";
import { type Draft, isOnTurn, isPending, mayBeBusy, type Seat, type Site, type Why } from "./draft.js";
import { turnAllowance } from "./guarantees.js";
import type { Tenant } from "./tenant.js";
import { cheapestToClear, ordinal } from "./victims.js";

/** A process that holds room. It has a seat if the plan so far keeps it. */
interface Target {
  readonly worker: Worker;
  readonly shape: Resources;
  readonly seat?: Seat;
}

interface Clearance {
  readonly site: Site;
  readonly targets: readonly Target[];
  readonly lostMs: number;
  readonly cost: number;
}

/** Makes fewer kills the better choice where they lose the same work. */
const COST_OF_A_KILL_MS = 1000;
/** Makes another pool's last worker the last resort. */
const COST_OF_A_LAST_WORKER_MS = 1e12;

/** Step 7: kills on one node for each pool that has starved for too long, while the budget is not overdrawn. */
export function forceKill(draft: Draft): void {
  const { policy, killBudgetMs } = draft.snapshot;
  const starved = draft.tenants
    .filter(({ pool, demand, launched }) => {
      const due = pool.starvedForMs > 0 && pool.starvedForMs >= policy.forceKillAfterMs;
      return due && !launched && !demand.held && demand.active && demand.ceiling > 0;
    })
    .sort((a, b) => b.pool.starvedForMs - a.pool.starvedForMs);
  const roomNow = new Map<Site, Resources>();
  let budgetMs = killBudgetMs;
  for (const tenant of starved) {
    const best = cheapestClearance(draft, tenant, roomNow);
    if (!best) continue;
    if (budgetMs < 0 && best.lostMs > 0) {
      tenant.killWithheld = true;
      continue;
    }
    budgetMs -= best.lostMs;
    const freed = best.targets.reduce((room, { shape }) => plus(room, shape), roomOn(best.site, tenant, roomNow));
    roomNow.set(best.site, minus(freed, tenant.pool.shape));
    carryOut(draft, tenant, best);
  }
}

/** The work that a kill throws away. Where the task's age is unknown, it is taken to be half done. */
export function lostWorkMs(worker: Worker, taskTimeMs: number, concurrency: number): number {
  if (!mayBeBusy(worker) && worker.state !== "draining") return 0;
  return (worker.busyForMs ?? Math.max(taskTimeMs / 2, worker.drainingForMs ?? 0)) * concurrency;
}

/** The room that no process holds, less what was cleared for other starved pools. */
function roomOn(site: Site, tenant: Tenant, roomNow: ReadonlyMap<Site, Resources>): Resources {
  const known = roomNow.get(site);
  if (known) return known;
  let room = site.free;
  for (const seat of site.seats)
    if (isPending(seat) && (seat.tenant === tenant || !isOnTurn(seat))) room = plus(room, seat.shape);
  for (const seat of site.stopped) if (!isPending(seat)) room = minus(room, seat.shape);
  for (const worker of site.draining) room = minus(room, worker.shape);
  return room;
}

function cheapestClearance(draft: Draft, tenant: Tenant, roomNow: ReadonlyMap<Site, Resources>): Clearance | undefined {
  const lost = ({ worker }: Target): number => {
    const pool = draft.tenantOf(worker)?.pool;
    return lostWorkMs(worker, pool?.taskTimeMs ?? 0, pool?.concurrency ?? 1);
  };
  const price = (target: Target, chosen: readonly Target[]): number => {
    const { seat } = target;
    const isLast =
      seat?.tenant.demand.active &&
      ordinal(
        seat,
        chosen.flatMap((other) => other.seat ?? []),
      ) === 1;
    // Of equal losses, a worker that is leaving anyway is the lesser.
    return lost(target) + COST_OF_A_KILL_MS * (seat ? 1 : 0.9) + (isLast ? COST_OF_A_LAST_WORKER_MS : 0);
  };
  let best: Clearance | undefined;
  for (const site of draft.sites) {
    if (!tenant.mayUse(site.node)) continue;
    const targets = cheapestToClear(tenant.pool.shape, roomOn(site, tenant, roomNow), killable(draft, site), price);
    if (!targets || !pendingToDrop(tenant, site, targets)) continue;
    const planned = site.seats.some((seat) => seat.tenant === tenant);
    const cost = targets.reduce(
      (total, target, index) => total + price(target, targets.slice(0, index)),
      planned ? 0 : 1,
    );
    if (!best || cost < best.cost)
      best = { site, targets, cost, lostMs: targets.reduce((total, t) => total + lost(t), 0) };
  }
  return best;
}

function killable(draft: Draft, site: Site): Target[] {
  const targets: Target[] = site.draining.map((worker) => ({ worker, shape: worker.shape }));
  for (const { worker, shape } of site.stopped) if (worker) targets.push({ worker, shape });
  for (const seat of site.seats) if (seat.worker) targets.push({ worker: seat.worker, shape: seat.shape, seat });
  return targets.filter(({ worker }) => {
    const pool = draft.tenantOf(worker)?.pool;
    const spared =
      worker.state === "waiting" || worker.fixed || worker.onTurn || draft.otherStops.get(worker.id)?.forced;
    return pool?.interruptible && !pool.paused && !spared;
  });
}

/** The planned workers of other pools that must give up the site as well. */
function pendingToDrop(tenant: Tenant, site: Site, targets: readonly Target[]): Seat[] | undefined {
  if (site.seats.some((seat) => seat.tenant === tenant)) return [];
  const allowed = turnAllowance(tenant);
  const room = targets.reduce((free, { seat }) => (seat ? plus(free, seat.shape) : free), site.free);
  return cheapestToClear(tenant.pool.shape, room, site.seats.filter(isPending), (seat, chosen) => {
    const k = ordinal(seat, chosen);
    return allowed(seat, k) && !isOnTurn(seat) ? seat.tenant.size / k : Number.POSITIVE_INFINITY;
  });
}

function carryOut(draft: Draft, tenant: Tenant, { site, targets, lostMs }: Clearance): void {
  const why: Why = { kind: "force-kill", for: tenant };
  const { name, starvedForMs } = tenant.pool;
  for (const seat of pendingToDrop(tenant, site, targets) ?? [])
    draft.remove(seat, { kind: "first-worker", for: tenant });
  const reason =
    `force kill: ${name} has had tasks and no worker for ${formatDuration(starvedForMs)}, and making room on ` +
    `${site.node.name ?? site.node.id} loses the least work (${formatDuration(lostMs)})`;
  for (const { worker, seat } of targets) {
    if (seat) draft.remove(seat, why);
    const stopped = site.stopped.find((other) => other.worker === worker);
    if (stopped) stopped.why = why;
    draft.otherStops.set(worker.id, { worker: worker.id, how: "kill", reason, forced: true });
  }
  if (targets.length === 0 && site.seats.some((seat) => seat.tenant === tenant)) return;
  // A worker of its own, which nothing later in this plan or the next may displace, takes the place of one that waits.
  const own = (seat: Seat): boolean => seat.tenant === tenant;
  const waiting =
    site.seats.find(own) ?? (tenant.wantsMore ? undefined : draft.sites.flatMap(({ seats }) => seats).find(own));
  if (waiting) draft.remove(waiting, why);
  draft.add(tenant, site, targets.length > 0 ? why : { kind: "first-worker", for: tenant });
}
