import type { PoolFacts } from "../../ports/cluster.js";
import type { PoolEntry } from "../../ports/pool-spec.js";
import type { QueueFigures, QueueReading } from "../../ports/queues.js";
import type { Context } from "../context.js";
import type { TrackedPool } from "../state/tracked-pool.js";
import type { Ended, ReadChanges } from "../state/worker-tracker.js";
import { observeActivity } from "./activity.js";
import type { Collected } from "./collect.js";
import { countHeldTasks, observeLimits } from "./observe-demand.js";

/** What was learned of a pool, and set for it, is kept this long after its folder has gone. */
const FORGET_POOL_AFTER_MS = 24 * 3_600_000;

/** Step 1, second half: takes what was collected into the state, and gives the workers that have ended. */
export function observe(context: Context, { entries, cluster, readings }: Collected): readonly Ended[] {
  const { state, settings } = context;
  const changes = state.workers.reconcile(cluster.workers, context);
  state.nodes.follow(cluster.nodes, settings, state.workers);
  observeWorkers(context, changes);

  const listed = new Set<string>();
  for (const entry of entries ?? []) {
    listed.add(entry.name);
    define(context, entry, cluster.pools?.get(entry.name));
  }
  for (const pool of state.pools.values()) {
    if (!entries) pool.markPoolsUnreadable();
    else if (!listed.has(pool.name)) noteFolderGone(context, pool);
    observePool(context, pool, pool.spec && readings.get(pool.name));
  }
  state.fadeKillBudget(context.nowMs);
  return changes.ended;
}

function observeWorkers({ state, nowMs, emit }: Context, { adopted, accepted, ended }: ReadChanges): void {
  for (const worker of adopted) state.pool(worker.pool).adopt(worker);
  // A start or a kill whose reply was lost is told once it shows.
  for (const worker of accepted) emit({ type: "worker-started", ...state.about(worker), reason: worker.reason });
  for (const { worker, ending } of ended) {
    const { kill, detail } = worker;
    const about = state.about(worker);
    if (kill && !kill.sent) {
      emit({ type: "worker-killed", ...about, reason: kill.reason, cause: kill.cause, lostMs: kill.lostMs });
    }
    const { results, sizing } = state.pool(worker.pool);
    if (ending === "failed") results.noteCrash(nowMs, sizing.concurrency);
    else results.noteStop(nowMs);
    const wasCutShort = ending !== "failed" && ending !== "exited" && worker.runningSinceMs !== undefined;
    if (wasCutShort) results.noteHandedBack(sizing.concurrency);
    emit({ type: "worker-ended", ...about, ending, detail });
    state.dirty = true;
  }
}

function define({ state, parts, warnings }: Context, entry: PoolEntry, facts?: PoolFacts): void {
  const pool = state.pool(entry.name);
  pool.define(entry, facts, entry.spec !== undefined && parts.queues.redelivers(entry.spec));
  if (pool.problem !== undefined) warnings.raise(`Pool ${pool.name} is excluded: ${pool.problem}`);
}

function noteFolderGone({ state, nowMs }: Context, pool: TrackedPool): void {
  pool.markFolderGone(nowMs);
  const goneForMs = nowMs - (pool.folderVanishedAtMs ?? nowMs);
  if (goneForMs > FORGET_POOL_AFTER_MS && !state.isPresent(pool)) state.pools.delete(pool.name);
}

function observePool(context: Context, pool: TrackedPool, reading: QueueReading | undefined): void {
  const { state, nowMs, wallMs, settings } = context;
  if (pool.controls.pin && pool.controls.pin.untilMs <= wallMs) pool.control({ pin: undefined });
  if (reading?.kind !== "known" || !isSound(reading)) {
    holdAsUnknown(context, pool, reading);
    return;
  }
  const up = observeActivity(context, pool, reading);
  const held = countHeldTasks(context, pool, reading, up);
  pool.setFigures(reading, held, state.workers.of(pool.name).length, nowMs);

  const { running: inFlight, withheld } = held;
  const progress = pool.estimates.observe(reading, inFlight, nowMs, settings, withheld);
  observeLimits(context, pool, reading, inFlight);
  pool.waiting.observe(reading, progress, pool, nowMs);
  const { taskTimeMs, sizing } = pool;
  pool.results.observe(reading, progress, taskTimeMs, nowMs);
  const crowdsOthers = (): boolean => isCrowdingOthers(context, pool);
  pool.saturation.observe(progress, {
    ready: reading.ready,
    inFlight,
    concurrency: sizing.concurrency,
    taskTimeMs,
    crowdsOthers,
  });
  if (progress && Number.isFinite(settings.forceKillBudget)) {
    state.killBudgetMs += progress.busyMs * settings.forceKillBudget;
  }
}

/** It has most of the workers, while another pool that could have more has a backlog. */
function isCrowdingOthers({ state: { pools, workers } }: Context, pool: TrackedPool): boolean {
  const others = [...pools.values()].filter((other) => other !== pool);
  const sizeOf = ({ name }: TrackedPool): number => workers.of(name).length;
  const isShort = (other: TrackedPool): boolean =>
    (other.ready ?? 0) > sizeOf(other) &&
    sizeOf(other) < other.sizing.max &&
    !other.saturation.limit &&
    sizeOf(other) < (other.cap?.workers ?? Number.POSITIVE_INFINITY);
  return others.some(isShort) && sizeOf(pool) > 1.5 * others.reduce((total, other) => total + sizeOf(other), 0);
}

/** One number that is not a count would spoil every later estimate. */
function isSound({ ready, inFlight, published, completed }: QueueFigures): boolean {
  const isCount = (value: number): boolean => value >= 0 && value <= Number.MAX_SAFE_INTEGER;
  return isCount(ready) && isCount(inFlight ?? 0) && isCount(published ?? 0) && isCount(completed ?? 0);
}

function holdAsUnknown({ state, nowMs, warnings }: Context, pool: TrackedPool, reading?: QueueReading): void {
  pool.markFiguresUnknown(reading, nowMs);
  for (const worker of state.workers.of(pool.name)) worker.setActivity("running");
  // One failing source gives all its pools the same cause, and so one message.
  if (pool.spec) warnings.raise(`Queue figures are unknown, so the pools concerned are held: ${pool.unknown}`);
}
