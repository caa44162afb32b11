import { fits, minus, type Resources } from "../../model/resources.js";
import { isOpen, mostPerNode, usableRoom } from "../../planner/policy/can-host.js";
import type { Context } from "../context.js";
import type { TrackedPool } from "../state/tracked-pool.js";
import type { TrackedWorker } from "../state/tracked-worker.js";
import type { WorkerTracker } from "../state/worker-tracker.js";
import { TeamUse } from "../teams.js";
import { isDueAProbe } from "./failures/error-mode.js";
import { growthHold } from "./failures/growth-hold.js";

/** What the workers that have been launched take up. Draining ones count, for room and for `max` alike. */
class Occupancy {
  readonly room = new Map<string, Resources>();
  readonly workers = new Map<string, number>();
  /** By node id: the most workers that it takes, and the pool of each that it has. */
  readonly #places = new Map<string, { most: number; pools: string[] }>();
  readonly #freeIndexes = new Map<string, Iterator<number, never>>();
  readonly #tracked: WorkerTracker;

  constructor({ state }: Context) {
    this.#tracked = state.workers;
    for (const node of state.nodes.list.filter(isOpen)) {
      this.room.set(node.id, usableRoom(node));
      this.#places.set(node.id, { most: mostPerNode(node, {}), pools: [] });
    }
    for (const worker of state.workers.all()) if (worker.phase !== "reserved") this.launch(worker);
  }

  launch(worker: TrackedWorker): void {
    this.holdRoom(worker);
    this.workers.set(worker.pool, (this.workers.get(worker.pool) ?? 0) + 1);
  }

  takeIndex(pool: string): number {
    const free = this.#freeIndexes.get(pool) ?? this.#tracked.freeIndexes(pool);
    this.#freeIndexes.set(pool, free);
    return free.next().value;
  }

  /** Whether the worker's node has room for it now, and a place under the node's own limit and `maxPerNode`. */
  fits({ node, shape }: TrackedWorker, { name, maxPerNode }: TrackedPool): boolean {
    const [free, places] = [this.room.get(node), this.#places.get(node)];
    if (!free || !places || !fits(shape, free) || places.pools.length >= places.most) return false;
    // Workers that no read has shown yet may be on any node.
    const most = maxPerNode - this.#tracked.unaccounted(name);
    return places.pools.length < most || places.pools.filter((pool) => pool === name).length < most;
  }

  holdRoom({ node, pool, shape }: TrackedWorker): void {
    this.#places.get(node)?.pools.push(pool);
    const free = this.room.get(node);
    if (free) this.room.set(node, minus(free, shape));
  }
}

/** Asks for each reserved worker whose room is free now. A cluster cannot reserve room, so we wait for it ourselves. */
export function claimReservedRoom(context: Context, startLimit = Number.POSITIVE_INFINITY): void {
  const { state } = context;
  const reserved: TrackedWorker[] = [];
  for (const worker of state.workers.all()) if (worker.phase === "reserved") reserved.push(worker);
  const taken = new Occupancy(context);
  const teams = new TeamUse(context);
  const rank = ({ onTurn, pool }: TrackedWorker): number => (onTurn ? 0 : taken.workers.has(pool) ? 2 : 1);
  let asked = 0;
  for (const worker of reserved.sort((a, b) => rank(a) - rank(b))) {
    const pool = state.pool(worker.pool);
    const free = taken.room.get(worker.node);
    const launched = (taken.workers.get(pool.name) ?? 0) + state.workers.unaccounted(pool.name);
    if (!free || !mayStart(context, pool, worker)) {
      state.workers.forget(worker);
    } else if (asked < startLimit && taken.fits(worker, pool) && launched < pool.sizing.max && teams.allows(worker)) {
      asked++;
      teams.add(worker);
      taken.launch(worker);
      ask(context, pool, worker, taken.takeIndex(pool.name));
    } else if (worker.onTurn) {
      // Others were stopped or killed for this one, so nothing else may slip into the room as it comes free.
      taken.holdRoom(worker);
    }
  }
}

/** The plan that reserved it may be older than an exclusion, a pause or a new revision. */
function mayStart(context: Context, pool: TrackedPool, worker: TrackedWorker): boolean {
  if (pool.revision !== worker.revision || pool.queueIsMissing || context.state.isPaused(pool)) return false;
  if (growthHold(context, pool)?.mayAdd === false) return false;
  return pool.excluded === undefined || isDueAProbe(context, pool);
}

function ask(
  { state, nowMs }: Context,
  { errorMode, results }: TrackedPool,
  worker: TrackedWorker,
  index: number,
): void {
  worker.markAsked(nowMs, { index, isProbe: errorMode.on !== undefined, totalsBefore: results.totals });
  errorMode.countProbe();
  state.dirty = true;
}
