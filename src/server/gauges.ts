import { Gauge, Registry } from "prom-client";
import { type Resources, sum } from "../model/resources.js";
import { type Snapshot, WORKER_STATES } from "../model/snapshot.js";
import type { PoolStatus, Status } from "../scaler/api.js";
import { clusterUsage } from "./node-usage.js";

export const PREFIX = "poolwright_";
const BYTES_PER_MB = 1024 * 1024;
const ROLES: readonly Status["role"][] = ["leader", "standby", "dry-run"];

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

interface Scraped {
  readonly status: Status;
  readonly snapshot: Snapshot | undefined;
  readonly intervalMs: number;
  readonly blockedJobs: number | undefined;
}

/** The metrics that say how things stand now. */
export function gauges({ status, snapshot, intervalMs, blockedJobs }: Scraped): Registry {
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
  if (blockedJobs !== undefined) gauge("blocked_jobs", "Other owners' jobs that wait for room.").set(blockedJobs);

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
    workers: sum(usage.flatMap((node) => node.pools.map(({ held }) => held))),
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
