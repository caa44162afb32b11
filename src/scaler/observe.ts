import type { Collected } from "./collect.js";
import type { Context } from "./context.js";
import type { PoolEntry } from "./pool-spec.js";
import type { PoolFacts, QueueFigures, QueueReading } from "./ports.js";
import type { TrackedPool } from "./tracked-pool.js";
import type { TrackedWorker } from "./tracked-worker.js";

/** What was learned of a pool, and set for it, is kept this long after its folder has gone. */
const FORGET_POOL_AFTER_MS = 24 * 3_600_000;

/** Brings each pool's definition, figures and estimates up to date. */
export function observePools(context: Context, { entries, cluster, readings }: Collected): void {
  const { memory, nowMs, settings } = context;
  for (const pool of memory.pools.values()) pool.defined = false;
  for (const entry of entries ?? [])
    define(context, memory.pool(entry.name, nowMs), entry, cluster.pools?.get(entry.name));
  for (const name of memory.ledger.pools()) memory.pool(name, nowMs);

  let workMs = 0;
  let elapsedMs = 0;
  for (const pool of memory.pools.values()) {
    if (!pool.defined) undefine(context, pool);
    const reading = pool.spec && readings.get(pool.name);
    if (reading?.kind !== "known" || !isSound(reading)) {
      loseSight(context, pool, reading);
      continue;
    }
    const inFlight = observeWorkers(context, pool, reading);
    const progress = pool.estimates.observe(reading, inFlight, nowMs, settings);
    pool.saturation.observe(progress, { backlogged: reading.ready > inFlight });
    workMs += progress?.busyMs ?? 0;
    elapsedMs = progress?.elapsedMs ?? elapsedMs;
  }
  memory.earnKillBudget(workMs, elapsedMs, settings.forceKillBudget);
}

function define(
  { parts, warnings, nowMs }: Context,
  pool: TrackedPool,
  { spec, excluded }: PoolEntry,
  facts?: PoolFacts,
): void {
  const sound = facts?.problem === undefined ? facts : undefined;
  pool.defined = true;
  pool.definedAtMs = nowMs;
  pool.spec = spec;
  pool.shape = sound?.shape ?? spec?.shape;
  pool.allowedNodes = sound?.allowedNodes;
  pool.problem = excluded ?? facts?.problem ?? (pool.shape ? undefined : "its cluster cannot run a template");
  pool.interruptible = spec !== undefined && (spec.interruptible ?? parts.queues.redelivers(spec));
  if (spec && pool.problem === undefined) {
    const { roll } = pool.controls;
    pool.revision = spec.launchRevision + (sound?.revision ? `.${sound.revision}` : "") + (roll ? `.${roll}` : "");
  }
  if (pool.problem !== undefined) warnings.raise(`Pool ${pool.name} is excluded: ${pool.problem}`);
}

function undefine({ memory, nowMs }: Context, pool: TrackedPool): void {
  pool.spec = undefined;
  pool.problem = "it is not in pools.dir";
  const forgotten = nowMs - pool.definedAtMs > FORGET_POOL_AFTER_MS && memory.ledger.of(pool.name).length === 0;
  if (forgotten) memory.pools.delete(pool.name);
}

function isSound({ ready, inFlight }: QueueFigures): boolean {
  return Number.isFinite(ready) && ready >= 0 && (inFlight === null || (Number.isFinite(inFlight) && inFlight >= 0));
}

/** Unknown is never zero. */
function loseSight({ memory, warnings }: Context, pool: TrackedPool, reading: QueueReading | undefined): void {
  pool.ready = null;
  pool.inFlight = null;
  pool.queueIsMissing = reading?.kind === "missing";
  pool.unknown = reading && reading.kind !== "known" ? reading.cause : "its source gave no usable figures";
  pool.estimates.interrupt();
  pool.saturation.observe(undefined, { backlogged: false });
  for (const worker of memory.ledger.of(pool.name)) {
    worker.activity = "running";
    worker.busyForMs = undefined;
  }
  // One failing source gives all its pools the same cause, and so one message.
  if (pool.spec) warnings.raise(`Queue figures are unknown, so the pools concerned are held: ${pool.unknown}`);
}

/** Works out what each worker is doing, and gives the count of tasks in flight, estimated if the queue has none. */
function observeWorkers(context: Context, pool: TrackedPool, figures: QueueFigures): number {
  const { memory, nowMs } = context;
  const { concurrency } = pool.sizing;
  const workers = memory.ledger.of(pool.name);
  let unexplained = figures.inFlight ?? 0;
  let up = 0;
  const unseen: TrackedWorker[] = [];
  for (const worker of workers) {
    if (worker.phase !== "running") continue;
    const activity = figures.activity?.get(worker.id);
    if (!activity) {
      unseen.push(worker);
      continue;
    }
    if (worker.connectedAtMs === undefined) connect(context, pool, worker, figures);
    setActivity(context, worker, activity.tasks > 0 ? "busy" : "idle", activity.busyForMs);
    unexplained -= activity.tasks;
    up++;
  }
  // Oldest first. Tasks in flight beyond what the known workers can hold show that one more has connected.
  const startupMs = unseen.length > 0 ? pool.startupMs : 0;
  for (const worker of unseen) {
    if (unexplained > 0 && worker.connectedAtMs === undefined && !figures.listsAllWorkers)
      connect(context, pool, worker, figures);
    unexplained -= concurrency;
    const young = worker.askedAtMs !== undefined && (figures.listsAllWorkers || nowMs - worker.askedAtMs < startupMs);
    if (worker.connectedAtMs === undefined && young) continue;
    setActivity(context, worker, figures.inFlight === 0 && figures.ready === 0 ? "idle" : "running", undefined);
    up++;
  }

  if (figures.ready > 0) pool.backlogAtMs = nowMs;
  else pool.emptyAtMs = nowMs;
  // Where running tasks are hidden, each worker is taken to hold its last one for a task time after the backlog ends.
  const inFlight = figures.inFlight ?? (nowMs - pool.backlogAtMs <= pool.taskTimeMs ? up * concurrency : 0);
  pool.ready = figures.ready;
  pool.inFlight = inFlight;
  pool.dueInMs = figures.dueInMs;
  pool.unknown = undefined;
  pool.queueIsMissing = false;
  return inFlight;
}

function connect({ nowMs, settings }: Context, pool: TrackedPool, worker: TrackedWorker, figures: QueueFigures): void {
  worker.connectedAtMs = nowMs;
  worker.completedBefore = pool.estimates.completed;
  const { acceptedAtMs } = worker;
  // Without a list of workers, one is seen only when it holds a task, which needs a backlog.
  if (acceptedAtMs === undefined || (!figures.activity?.has(worker.id) && pool.emptyAtMs >= acceptedAtMs)) return;
  pool.estimates.learnStartup(Math.max(0, nowMs - acceptedAtMs - settings.intervalMs / 2 - (figures.lagMs ?? 0)));
}

function setActivity(
  { memory, nowMs }: Context,
  worker: TrackedWorker,
  activity: TrackedWorker["activity"],
  busyForMs: number | undefined,
): void {
  if (worker.onTurn && hasHadItsTurn(memory.pool(worker.pool, nowMs), worker, activity, nowMs)) worker.onTurn = false;
  worker.activity = activity;
  worker.busyForMs = activity === "busy" ? busyForMs : undefined;
}

/** A turn is over when a task has finished since the worker began, or there is none left for it. */
function hasHadItsTurn(
  pool: TrackedPool,
  worker: TrackedWorker,
  activity: TrackedWorker["activity"],
  nowMs: number,
): boolean {
  if (activity === "idle" && pool.ready === 0) return true;
  if (pool.estimates.completed > worker.completedBefore) return true;
  return !pool.estimates.counts && nowMs - worker.sinceMs > pool.startupMs + 2 * pool.taskTimeMs;
}
