import type { Action } from "../journal/decisions.js";
import { counted, formatDuration, listOfSome } from "../model/format.js";
import { WORKER_STATES } from "../model/snapshot.js";
import type { NodeGroupNeed } from "../planner/capacity/nodes-needed.js";
import type { PoolStatus, RollStatus, TeamStatus } from "../scaler/api.js";
import { areAttemptsFailing, pinProblem } from "./trouble.js";

// The terminal and the dashboard word a status with these, so that both say the same.

const SHOWN_NODES = 8;

/** Each completes "Limited by …". */
export const LIMIT_NAMES: Record<PoolStatus["limit"], string> = {
  tasks: "its tasks",
  max: "its max",
  share: "its share",
  "team-max": "its team's max",
  "wait-target": "its wait target",
  "no-node-fits": "no node that fits",
  hysteresis: "a short backlog",
  "kill-budget": "the kill budget",
  cap: "a limit of its queue or its cluster",
  saturation: "saturation",
  "draining-room": "room still draining",
  "partial-plan": "a partial plan",
  excluded: "exclusion",
  "unknown-figures": "unknown figures",
  paused: "a pause",
  pinned: "a pin",
  "error-mode": "error mode",
  "pill-ignored": "an ignored pill",
  "failing-tasks": "failing tasks",
  crashes: "crashes",
  roll: "an unproven release",
  "roll-halted": "a failed release",
};

export function describeAction({ kind, workers }: Action): string {
  if (kind === "error-mode-began") return "entered error mode";
  if (kind === "error-mode-ended") return "left error mode";
  const some = counted(workers, "worker");
  return kind === "failed" ? `${some} failed` : `${kind.replace("-", " ")} ${some}`;
}

/** Completes "node group NAME …". */
export function describeNodeGroup({ nodes, needed, canSwitchOff }: NodeGroupNeed): string {
  const spare = canSwitchOff.length > 0 ? `; ${listOfSome(canSwitchOff, SHOWN_NODES)} could be switched off now` : "";
  return `has ${counted(nodes, "node")} and needs ${needed}${spare}`;
}

export function formatRate(perSecond: number): string {
  const rounded = (rate: number): number => (rate >= 100 ? Math.round(rate) : Number(rate.toPrecision(2)));
  if (perSecond * 3600 < 0.1) return "0/s";
  if (perSecond >= 0.1) return `${rounded(perSecond)}/s`;
  return perSecond * 60 >= 0.1 ? `${rounded(perSecond * 60)}/min` : `${rounded(perSecond * 3600)}/h`;
}

export function workersByState({ workers }: PoolStatus): string {
  const present = WORKER_STATES.filter((state) => workers[state] > 0);
  return present.map((state) => `${workers[state]} ${state}`).join(", ") || "none";
}

/** `3 old workers left; it waits, because the pool is paused` */
export function describeRoll({ outdated, halted, cause }: RollStatus): string {
  const left = `${counted(outdated, "old worker")} left`;
  return cause === undefined ? left : `${left}; it ${halted ? "is halted" : "waits"}, because ${cause}`;
}

/** Follows the words on a pin, and is empty where the pool has the size that it was pinned at. */
export function pinShortfall(pool: PoolStatus): string {
  const problem = pinProblem(pool);
  if (problem === undefined) return "";
  return problem === "not met" ? `; not met, as it gets ${pool.target}` : `; it ${problem}`;
}

/** `12 tasks failed for good; attempts fail at 2/min (4% of recent ones)` */
export function describeFailures({ failures, failuresAreUnknown, ready }: PoolStatus): string {
  if (!failures) {
    const areUnknown = ready === null || failuresAreUnknown;
    return areUnknown ? "unknown" : "its source does not show them, unless a deadLetterQueue holds them";
  }
  const { held, rate, share } = failures;
  const parts = [
    held && `${counted(held, "task")} failed for good`,
    areAttemptsFailing(failures) && `attempts fail at ${formatRate(rate)} (${Math.ceil(100 * share)}% of recent ones)`,
  ];
  const hidden =
    held === null && "its source does not show tasks that fail for good, unless a deadLetterQueue holds them";
  return [...parts, hidden].filter(Boolean).join("; ") || "none";
}

export function describeCrashes({ count, lastCause }: NonNullable<PoolStatus["crashes"]>): string {
  return `${counted(count, "worker")} died on a task lately; last, ${lastCause}`;
}

/** `12s`, or `~12s` for an estimate. */
export function formatOldestWait({ oldestWaitMs, oldestWaitIsEstimate }: PoolStatus): string | undefined {
  return oldestWaitMs ? `${oldestWaitIsEstimate ? "~" : ""}${formatDuration(oldestWaitMs)}` : undefined;
}

/** `uses 42%, with a share of 50% and a max of 80%` */
export function describeTeam({ use, share, max }: TeamStatus): string {
  const percent = (fraction: number): string => `${Number((100 * fraction).toFixed(1))}%`;
  const limits = [share > 0 && `a share of ${percent(share)}`, max !== null && `a max of ${percent(max)}`];
  return `uses ${percent(use)} of the cluster, with ${limits.filter(Boolean).join(" and ") || "no share"}`;
}
