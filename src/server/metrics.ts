import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { type Resources, sum } from "../model/resources.js";
import { type Snapshot, WORKER_STATES } from "../model/snapshot.js";
import type { KillCause, PoolStatus, ScalerEvent, Status, WorkerEnding } from "../scaler/api.js";
import { clusterUsage } from "./node-usage.js";

const PREFIX = "poolwright_";
const BYTES_PER_MB = 1024 * 1024;
const ROLES: readonly Status["role"][] = ["leader", "standby", "dry-run"];
const KILL_CAUSES: readonly KillCause[] = ["direct", "force-kill", "max-duration", "not-started"];
const ENDINGS: readonly WorkerEnding[] = ["exited", "failed", "lost", "killed", "preempted"];
/** A removed pool's last counts wait this long for a scrape. */
const UNSCRAPED_MS = 15 * 60_000;
/** prom-client's own gauges that are named like counters. Each is the sum of one that stays. */
const MISNAMED = ["handles", "requests", "resources"].map((name) => `nodejs_active_${name}_total`);

const seconds = (ms: number | null): number | null => (ms === null ? null : ms / 1000);

/** A figure that is unknown has no sample. */
const POOL_GAUGES: Record<string, [help: string, read: (pool: PoolStatus) => number | null]> = {
  ready_tasks: ["Tasks that wait for a worker.", (pool) => pool.ready],
  in_flight_tasks: ["Tasks that workers hold.", (pool) => pool.inFlight],
  queue_up: ["1 if the queue's figures are known.", (pool) => Number(pool.ready !== null)],
  target_workers: ["Workers once the last plan has been carried out.", (pool) => pool.target],
  needed_workers: ["Workers that the pool's tasks could use.", (pool) => pool.need],
  published_tasks_per_second: ["Estimated publish rate.", (pool) => pool.publishRate],
  consumed_tasks_per_second: ["Estimated consume rate.", (pool) => pool.consumeRate],
  task_time_seconds: ["Estimated time of one task.", (pool) => seconds(pool.taskTimeMs)],
  startup_seconds: ["Estimated start-up time of a worker.", (pool) => seconds(pool.startupMs)],
  time_left_seconds: ["Estimated time until the backlog is done.", (pool) => seconds(pool.timeLeftMs)],
  starved_seconds: ["How long the pool has had tasks and no worker.", (pool) => seconds(pool.starvedForMs)],
  oldest_wait_seconds: ["How long the oldest ready task has waited.", (pool) => seconds(pool.oldestWaitMs)],
  max_wait_seconds: ["The pool's wait target.", (pool) => seconds(pool.maxWaitMs ?? null)],
  failed_tasks: [
    "Tasks that have failed for good, and are neither retried nor expired.",
    (pool) => pool.failures?.held ?? null,
  ],
  failed_attempts_per_second: ["Estimated rate of failed attempts.", (pool) => pool.failures?.rate ?? null],
  failed_attempts_ratio: ["The share of recent attempts that failed.", (pool) => pool.failures?.share ?? null],
  error_mode: ["1 while the pool's workers keep failing.", (pool) => Number(pool.errorMode !== undefined)],
  paused: ["1 while an operator holds the pool as it is.", (pool) => Number(pool.paused)],
  roll_halted: ["1 while a roll is halted because of the new release.", (pool) => Number(pool.roll?.halted ?? false)],
};

const TEAM_GAUGES = {
  use: "The part of the cluster that the team's workers hold.",
  share: "The part of the cluster that the team is guaranteed.",
  max: "The largest part of the cluster that the team may use.",
};

const ROOM_GAUGES: Record<string, (room: Resources) => number> = {
  cpu_cores: (room) => room.cpu,
  memory_bytes: (room) => room.memoryMb * BYTES_PER_MB,
  gpus: (room) => room.gpu,
};

/** Counters follow the scaler's events. Gauges are made afresh for each scrape, so none outlives its pool. */
export class Metrics {
  readonly contentType = Registry.PROMETHEUS_CONTENT_TYPE;
  readonly #registry = new Registry();
  readonly #plans = this.#counter("plans", "Plans made.", []);
  readonly #started = this.#counter("workers_started", "Workers asked for.", ["pool"]);
  readonly #pilled = this.#counter("workers_pilled", "Workers sent a pill.", ["pool"]);
  readonly #killed = this.#counter("workers_killed", "Workers killed by the scaler.", ["pool", "cause"]);
  readonly #ended = this.#counter("workers_ended", "Workers that have ended.", ["pool", "ending"]);
  readonly #lostWork = this.#counter("lost_work_seconds", "Task time thrown away by kills.", ["pool"]);
  readonly #iterations = new Histogram({
    name: `${PREFIX}iteration_duration_seconds`,
    help: "Time of one iteration.",
    buckets: [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30],
    registers: [this.#registry],
  });
  /** The pools that have counters, and when each was last counted, unless a scrape has seen that. */
  readonly #unscrapedAtMs = new Map<string, number | undefined>();

  constructor() {
    collectDefaultMetrics({ register: this.#registry });
    for (const name of MISNAMED) this.#registry.removeSingleMetric(name);
  }

  observe(event: ScalerEvent): void {
    if (event.type === "iterated") this.#iterations.observe(event.durationMs / 1000);
    if (event.type === "planned") this.#plans.inc();
    if (!("worker" in event)) return;
    const { pool } = event;
    this.#unscrapedAtMs.set(pool, event.atMs);
    if (event.type === "worker-started") this.#started.inc({ pool });
    if (event.type === "worker-pilled") this.#pilled.inc({ pool });
    if (event.type === "worker-ended") this.#ended.inc({ pool, ending: event.ending });
    if (event.type === "worker-killed") {
      this.#killed.inc({ pool, cause: event.cause });
      this.#lostWork.inc({ pool }, Math.max(0, event.lostMs) / 1000);
    }
  }

  /** Gives each pool its counters at zero, so that `increase()` sees a first kill, and drops those of removed pools. */
  followPools({ pools }: Status, nowMs: number): void {
    const present = new Set(pools.map(({ name }) => name));
    for (const pool of present) {
      if (!this.#unscrapedAtMs.has(pool)) this.#unscrapedAtMs.set(pool, undefined);
      for (const [counter, labels] of this.#seriesOf(pool)) counter.inc(labels, 0);
    }
    for (const [pool, countedAtMs] of this.#unscrapedAtMs) {
      if (present.has(pool) || (countedAtMs !== undefined && nowMs - countedAtMs < UNSCRAPED_MS)) continue;
      for (const [counter, labels] of this.#seriesOf(pool)) counter.remove(labels);
      this.#unscrapedAtMs.delete(pool);
    }
  }

  scrape(status: Status, snapshot: Snapshot | undefined, intervalMs: number): Promise<string> {
    this.followPools(status, status.iteratedAtMs ?? 0);
    for (const pool of this.#unscrapedAtMs.keys()) this.#unscrapedAtMs.set(pool, undefined);
    return Registry.merge([gauges(status, snapshot, intervalMs), this.#registry]).metrics();
  }

  #counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({ name: `${PREFIX}${name}_total`, help, labelNames, registers: [this.#registry] });
  }

  *#seriesOf(pool: string): Generator<[Counter, Record<string, string>]> {
    for (const counter of [this.#started, this.#pilled, this.#lostWork]) yield [counter, { pool }];
    for (const cause of KILL_CAUSES) yield [this.#killed, { pool, cause }];
    for (const ending of ENDINGS) yield [this.#ended, { pool, ending }];
  }
}

function gauges(status: Status, snapshot: Snapshot | undefined, intervalMs: number): Registry {
  const registry = new Registry();
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name: PREFIX + name, help, labelNames, registers: [registry] });

  const role = gauge("role", "1 for the role that this daemon has.", "role");
  for (const one of ROLES) role.set({ role: one }, Number(one === status.role));
  const iteratedAt = gauge("last_iteration_timestamp_seconds", "When an iteration last saw the cluster; 0 for never.");
  iteratedAt.set((status.iteratedAtMs ?? 0) / 1000);
  gauge("interval_seconds", "The pause between iterations.").set(intervalMs / 1000);
  gauge("paused", "1 while an operator holds every pool as it is.").set(Number(status.paused));
  gauge("warnings", "Warnings that still stand.").set(status.warnings.length);
  const budget = gauge("kill_budget_seconds", "Work that force kills may still waste; negative when overdrawn.");
  budget.set(seconds(status.killBudgetMs) ?? Number.POSITIVE_INFINITY);

  for (const [name, [help, read]] of Object.entries(POOL_GAUGES)) {
    const metric = gauge(`pool_${name}`, help, "pool");
    for (const pool of status.pools) {
      const value = read(pool);
      if (value !== null) metric.set({ pool: pool.name }, value);
    }
  }
  const workers = gauge("pool_workers", "Workers by state.", "pool", "state");
  const limit = gauge("pool_limit", "1 for what keeps the pool from being larger.", "pool", "limit");
  for (const pool of status.pools) {
    for (const state of WORKER_STATES) workers.set({ pool: pool.name, state }, pool.workers[state]);
    limit.set({ pool: pool.name, limit: pool.limit }, 1);
  }
  for (const [name, help] of Object.entries(TEAM_GAUGES)) {
    const metric = gauge(`team_${name}_ratio`, help, "team");
    for (const team of status.teams ?? []) metric.set({ team: team.name }, team[name as keyof typeof TEAM_GAUGES] ?? 1);
  }
  const needed = gauge("nodes_needed", "Nodes that would hold the other jobs and the workers needed.", "group");
  const unneeded = gauge("nodes_removable", "Nodes that are empty and could be switched off now.", "group");
  for (const { name: group, needed: count, canSwitchOff } of status.nodeGroups ?? []) {
    needed.set({ group }, count);
    unneeded.set({ group }, canSwitchOff.length);
  }
  if (!snapshot) return registry;

  const usage = clusterUsage(snapshot);
  const nodes = gauge("nodes", "Nodes by state.", "state");
  for (const state of ["ready", "ineligible", "draining"]) {
    nodes.set({ state }, usage.filter((node) => node.state === state).length);
  }
  const rooms = {
    workers: sum(usage.flatMap((node) => node.tenants.map(({ held }) => held))),
    foreign: sum(usage.map((node) => node.foreign)),
    free: sum(usage.filter((node) => !node.stranded).map((node) => node.free)),
    stranded: sum(usage.filter((node) => node.stranded).map((node) => node.free)),
  };
  for (const [name, read] of Object.entries(ROOM_GAUGES)) {
    const metric = gauge(`cluster_${name}`, "The cluster's room, by its use.", "use");
    for (const [use, room] of Object.entries(rooms)) metric.set({ use }, read(room));
  }
  return registry;
}
