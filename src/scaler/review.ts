import type { Context } from "./context.js";
import { isDueAProbe, judgeWaiting } from "./health.js";
import { orphanReason } from "./orphans.js";
import { isOutdated, roll } from "./rolling.js";
import type { TrackedPool } from "./tracked-pool.js";

/** What the gate needs to know of the workers, gathered in one pass over them. */
export interface Review {
  /** Pools with tasks and no running or waiting worker. */
  readonly unserved: TrackedPool[];
  /** Pools that could use more workers than they have. */
  readonly short: TrackedPool[];
  /** Pools that have starved for `force-kill-after`. */
  readonly starved: TrackedPool[];
  idleWorkers: number;
  /** Workers that wait for their room. */
  reserved: number;
  /** Some worker must go whatever the gate says. */
  retiring: boolean;
  /** Some worker has a pill, a kill or a start that may need to be sent or followed up. */
  unfinished: boolean;
}

/** Marks the workers that must go, and notes which pools go without. */
export function review(context: Context): Review {
  const found: Review = {
    unserved: [],
    short: [],
    starved: [],
    idleWorkers: 0,
    reserved: 0,
    retiring: false,
    unfinished: false,
  };
  const draining = new Set<string>();
  for (const node of context.memory.nodes) if (node.draining) draining.add(node.id);
  for (const pool of context.memory.pools.values()) reviewPool(context, pool, draining, found);
  return found;
}

function reviewPool(context: Context, pool: TrackedPool, drainingNodes: ReadonlySet<string>, found: Review): void {
  const { memory, nowMs, wallMs, settings } = context;
  const workers = memory.ledger.of(pool.name);
  const orphaned = orphanReason(context, pool);
  let staying = 0;
  let launched = 0;
  let outdated = false;
  let retiring = false;
  for (const worker of workers) {
    worker.retire = orphaned;
    if (worker.phase === "waiting") judgeWaiting(context, pool, worker);
    const { state } = worker;
    if (state === "draining") {
      found.unfinished = true;
      if (worker.phase === "running" && worker.activity !== "idle" && !worker.kill) launched++;
      continue;
    }
    staying++;
    if (state !== "waiting") launched++;
    if (state === "idle") found.idleWorkers++;
    if (worker.phase === "reserved") found.reserved++;
    if (worker.phase === "asked") found.unfinished = true;
    outdated ||= isOutdated(pool, worker);
    retiring ||= worker.retire !== undefined || (drainingNodes.size > 0 && drainingNodes.has(worker.node));
  }
  if (pool.controls.pin && pool.controls.pin.untilMs <= wallMs) pool.controls = { ...pool.controls, pin: undefined };
  if (memory.isPaused(pool)) {
    pool.starvedSinceMs = undefined;
    return;
  }
  if (outdated) roll(context, pool, workers);
  found.retiring ||= retiring || (outdated && workers.some(({ retire }) => retire !== undefined));

  const wanted = workersWanted(context, pool, staying);
  const hungry = wanted > 0 && (pool.ready ?? 0) > 0 && pool.excluded === undefined;
  pool.starvedSinceMs = hungry && launched === 0 ? (pool.starvedSinceMs ?? nowMs) : undefined;
  if (hungry && staying === 0) found.unserved.push(pool);
  if (staying < wanted) found.short.push(pool);
  if (nowMs - (pool.starvedSinceMs ?? nowMs) >= Math.max(1, settings.forceKillAfterMs)) found.starved.push(pool);
}

/** An upper bound on what the planner would give the pool; it only decides whether planning is worth the time. */
function workersWanted(context: Context, pool: TrackedPool, staying: number): number {
  const { min, max, fallback, concurrency } = pool.sizing;
  if (pool.excluded !== undefined) return isDueAProbe(context, pool) ? staying + 1 : 0;
  const wanted = pool.ready === null ? fallback : Math.max(min, Math.ceil(pool.tasks / concurrency));
  return Math.min(max, pool.controls.pin?.workers ?? wanted);
}
