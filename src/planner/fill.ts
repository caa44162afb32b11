import { fits, type Resources } from "../model/resources.js";
import { type Draft, fitsAtOnce, roomSoon, type Site } from "./draft.js";
import type { Tenant } from "./tenant.js";

/** How much a snug fit counts beside a similar shape. It keeps whole nodes free for large workers. */
const SNUGNESS_WEIGHT = 2;

/** Rule 1: hands out free room, the most valuable worker first. Room that is free now goes before draining room. */
export function fill(draft: Draft): void {
  for (const atOnce of [true, false]) {
    const candidates = new Map<Tenant, Site[]>();
    const notFull = draft.sites.filter(({ free }) => fits(draft.smallestShape, free));
    for (const tenant of draft.tenants) if (tenant.wantsMore) candidates.set(tenant, notFull);
    for (let tenant = mostUrgent(candidates.keys()); tenant; tenant = mostUrgent(candidates.keys())) {
      const sites = sitesWithRoom(tenant, candidates.get(tenant) ?? [], atOnce);
      const site = mostSimilar(tenant.pool.shape, sites);
      if (site) draft.add(tenant, site);
      if (site && tenant.wantsMore) candidates.set(tenant, sites);
      else candidates.delete(tenant);
    }
  }
}

export function mostUrgent(tenants: Iterable<Tenant>): Tenant | undefined {
  let best: Tenant | undefined;
  let most = 0;
  for (const tenant of tenants) {
    const { urgency } = tenant;
    if (best && urgency <= most) continue;
    best = tenant;
    most = urgency;
  }
  return best;
}

export function sitesWithRoom(tenant: Tenant, sites: readonly Site[], atOnce: boolean): Site[] {
  const { shape } = tenant.pool;
  return sites.filter(
    (site) => (atOnce ? fitsAtOnce(shape, site) : fits(shape, roomSoon(site))) && tenant.mayUse(site.node),
  );
}

/** The site whose free room has the most similar shape, so that the least is stranded. */
export function mostSimilar(shape: Resources, sites: readonly Site[]): Site | undefined {
  let best: Site | undefined;
  let bestScore = Number.NEGATIVE_INFINITY;
  for (const site of sites) {
    const score = similarity(shape, site.free);
    if (score > bestScore) [best, bestScore] = [site, score];
  }
  return best;
}

function similarity(shape: Resources, room: Resources): number {
  const cpu = shape.cpu / room.cpu || 0;
  const memory = shape.memoryMb / room.memoryMb || 0;
  const larger = Math.max(cpu, memory);
  const strandsGpu = room.gpu > 0 && shape.gpu === 0;
  return (Math.min(cpu, memory) / larger || 0) + SNUGNESS_WEIGHT * larger - (strandsGpu ? 1 + SNUGNESS_WEIGHT : 0);
}
