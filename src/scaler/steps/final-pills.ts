import { formatDuration } from "../../model/format.js";
import { dominantShare, fits, minus, plus, type Resources, sum } from "../../model/resources.js";
import type { Node, Pool, Snapshot } from "../../model/snapshot.js";
import { canHost, usableRoom } from "../../planner/policy/can-host.js";
import { mayForceKill } from "../../planner/policy/may-stop.js";
import type { Context } from "../context.js";
import type { TrackedWorker } from "../state/tracked-worker.js";
import { takeSnapshot } from "./plan.js";

/** The cluster's kill comes a little after the force kill is due, so that ours is first and is charged to the budget. */
const MAX_SLACK_MS = 20_000;

/** What a force kill could have of a node. */
interface Reach {
  readonly node: Node;
  /** Once the pills that are about to go out have put their workers beyond it. */
  room: Resources;
  /** Those workers. */
  readonly aboutToEscape: TrackedWorker[];
}

const isAboutToEscape = ({ pill, pillIsFinal, pillLimitMs }: TrackedWorker): boolean =>
  pillIsFinal && pill?.sent === false && pillLimitMs === undefined;

/**
 * Where a pill is final, the worker can no longer be killed. So the very pills that make room for a starved pool could
 * take from it all the room that a force kill might free. Then, and only then, enough of them get that kill's time as
 * their limit.
 */
export function keepForceKillsPossible(context: Context): void {
  const { state, settings } = context;
  if (!Number.isFinite(settings.forceKillAfterMs) || state.killBudgetMs < 0) return;
  const isStarved = ({ name }: { readonly name: string }): boolean => state.pool(name).starvedSinceMs !== undefined;
  if (![...state.pools.values()].some(isStarved) || ![...state.workers.all()].some(isAboutToEscape)) return;
  const snapshot = takeSnapshot(context, "closed");
  const reaches = reachByNode(context, snapshot);
  for (const pool of snapshot.pools.filter(isStarved)) {
    const dueInMs = Math.max(0, settings.forceKillAfterMs - pool.starvedForMs);
    const limitMs = dueInMs + Math.min(2 * settings.intervalMs, MAX_SLACK_MS) + 1000;
    for (const worker of limitMs < settings.maxDurationMs ? fewestToLimit(pool, reaches) : []) {
      worker.limitPill(limitMs, `it is killed after ${formatDuration(limitMs)} if it must be, for ${pool.name}`);
      const reach = reaches.get(worker.node);
      if (reach) reach.room = plus(reach.room, worker.shape);
    }
  }
}

function reachByNode({ state, nowMs }: Context, { nodes, pools }: Snapshot): Map<string, Reach> {
  const reaches = new Map<string, Reach>(
    nodes.map((node) => [node.id, { node, room: usableRoom(node), aboutToEscape: [] }]),
  );
  for (const pool of pools) {
    for (const worker of state.workers.of(pool.name)) {
      const reach = reaches.get(worker.node);
      if (!reach || worker.state === "waiting") continue;
      const mayBeKilled = worker.pillLimitMs !== undefined || mayForceKill(worker.toSnapshot(nowMs), pool);
      if (mayBeKilled && !isAboutToEscape(worker)) continue;
      reach.room = minus(reach.room, worker.shape);
      if (mayBeKilled) reach.aboutToEscape.push(worker);
    }
  }
  return reaches;
}

/** None if a force kill could do without, or if not even all would be enough. */
function fewestToLimit(pool: Pool, reaches: ReadonlyMap<string, Reach>): TrackedWorker[] {
  let fewest: TrackedWorker[] | undefined;
  for (const reach of reaches.values()) {
    const needed = canHost(reach.node, pool) && neededOn(reach, pool.shape);
    if (needed && needed.length < (fewest?.length ?? Number.POSITIVE_INFINITY)) fewest = needed;
  }
  return fewest ?? [];
}

function neededOn({ node, room, aboutToEscape }: Reach, shape: Resources): TrackedWorker[] | undefined {
  const sizeOf = (worker: TrackedWorker): number => dominantShare(worker.shape, node.capacity);
  const isEnough = (workers: TrackedWorker[]): boolean => fits(shape, plus(room, sum(workers.map((one) => one.shape))));
  let needed = aboutToEscape.filter(isAboutToEscape).sort((a, b) => sizeOf(a) - sizeOf(b));
  if (!isEnough(needed)) return undefined;
  for (const worker of needed) {
    const without = needed.filter((other) => other !== worker);
    if (isEnough(without)) needed = without;
  }
  return needed;
}
