import { counted, formatDuration } from "../model/format.js";
import { launchedWorkers } from "../model/worker-counts.js";
import type { FailureStatus, PoolStatus } from "../scaler/api.js";
import type { Overview } from "./dashboard-data.js";

/** A pool's first worker is usually asked for within one iteration, so a shorter wait is no trouble. */
const STARVED_AFTER_MS = 30_000;
const FAR_BEHIND_MS = 6 * 3_600_000;
/** A stream that is served at its own pace has no time left either, so its backlog must also be worth this long. */
const STANDING_BACKLOG_MS = 10 * 60_000;

export type Tone = "bad" | "warning";

export const LIMIT_TONES: Partial<Record<PoolStatus["limit"], Tone>> = {
  "error-mode": "bad",
  "failing-tasks": "bad",
  "roll-halted": "bad",
  crashes: "warning",
  excluded: "bad",
  "unknown-figures": "bad",
  "no-node-fits": "bad",
  "pill-ignored": "warning",
  "kill-budget": "warning",
  saturation: "warning",
  paused: "warning",
  pinned: "warning",
};

export interface Trouble {
  readonly tone: Tone;
  /** Unset where the pool's limit says it all. */
  readonly text?: string | undefined;
}

const isUnserved = (pool: PoolStatus): boolean => (pool.ready ?? 0) > 0 && launchedWorkers(pool.workers) === 0;
const isBroken = (pool: PoolStatus): boolean => LIMIT_TONES[pool.limit] === "bad";
const cause = (pool: PoolStatus): string => pool.errorMode?.cause ?? pool.reason;

/** How long its workers need for the tasks that are ready, if no more came. */
const backlogMs = ({ ready, inFlight, target, taskTimeMs }: PoolStatus): number =>
  ((ready ?? 0) * taskTimeMs) / Math.max(1, target, inFlight ?? 0);

/** The kinds of trouble, the worst first: tasks that suffer come before a fault of a pool that has none. */
const KINDS: readonly ((pool: PoolStatus) => Trouble | false)[] = [
  (pool) => isBroken(pool) && (pool.ready ?? 0) > 0 && { tone: "bad", text: cause(pool) },
  (pool) =>
    isUnserved(pool) &&
    (pool.target === 0 || pool.starvedForMs >= STARVED_AFTER_MS) && {
      tone: "bad",
      text: `${counted(pool.ready ?? 0, "task")} and no worker: ${pool.reason}`,
    },
  ({ oldestWaitMs, maxWaitMs = Number.POSITIVE_INFINITY }) =>
    (oldestWaitMs ?? 0) > maxWaitMs && {
      tone: "bad",
      text: `a task has waited ${formatDuration(oldestWaitMs ?? 0)}, and the target is ${formatDuration(maxWaitMs)}`,
    },
  (pool) =>
    pool.timeLeftMs === null &&
    backlogMs(pool) >= STANDING_BACKLOG_MS && { tone: "warning", text: "its backlog is not shrinking" },
  (pool) =>
    Math.min(pool.timeLeftMs ?? 0, backlogMs(pool)) >= FAR_BEHIND_MS && {
      tone: "warning",
      text: `${formatDuration(pool.timeLeftMs ?? 0)} behind`,
    },
  (pool) => isBroken(pool) && { tone: "bad", text: cause(pool) },
  (pool) => pool.roll?.halted === true && { tone: "bad", text: `its roll is halted, because ${pool.roll.cause}` },
  ({ crashes }) =>
    crashes !== undefined && { tone: "warning", text: `workers die on some tasks; last, ${crashes.lastCause}` },
  ({ failures }) =>
    Boolean(failures?.held) && {
      tone: "warning",
      text: failures?.lastCause && `tasks have failed; last, ${failures.lastCause}`,
    },
  (pool) => pinProblem(pool) !== undefined && { tone: "warning" },
  (pool) => LIMIT_TONES[pool.limit] === "warning" && { tone: "warning" },
];

/** The rate only fades, and never reaches zero. */
export function areAttemptsFailing({ rate }: FailureStatus): boolean {
  return rate * 3600 >= 1;
}

/** Its workers or its tasks fail now. */
export function isFailing({ limit, roll }: PoolStatus): boolean {
  return limit === "error-mode" || limit === "failing-tasks" || roll?.halted === true;
}

/** The pool's worst trouble. */
export function troubleOf(pool: PoolStatus): Trouble | undefined {
  return KINDS.map((kind) => kind(pool)).find((trouble) => trouble !== false);
}

/** Sorts pools by their worst trouble, and then by the work that waits. */
export function byTrouble(a: PoolStatus, b: PoolStatus): number {
  const rank = (pool: PoolStatus): number => {
    const index = KINDS.findIndex((kind) => kind(pool));
    return index < 0 ? KINDS.length : index;
  };
  // Busy pools overtake each other all the time, and rows that jump cannot be clicked.
  const magnitude = (pool: PoolStatus): number => (pool.ready ? 1 + Math.floor(Math.log10(1 + backlogMs(pool))) : 0);
  return rank(a) - rank(b) || magnitude(b) - magnitude(a);
}

/** Why a pinned pool does not get the size that it was pinned at. */
export function pinProblem({ pin, paused, target }: PoolStatus): "waits on the pause" | "not met" | undefined {
  if (!pin || target === pin.workers) return undefined;
  return paused ? "waits on the pause" : "not met";
}

/** How long ago the last iteration was, if that is longer than a slow one explains. */
export function staleForMs({ nowMs, intervalMs, status }: Overview): number | undefined {
  const ageMs = nowMs - (status.iteratedAtMs ?? nowMs);
  return status.role !== "standby" && ageMs > 3 * intervalMs + 30_000 ? ageMs : undefined;
}
