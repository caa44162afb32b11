import type { Action } from "../journal/decisions.js";
import { formatMoment } from "../model/clock-text.js";
import { counted, formatDuration, formatResources } from "../model/format.js";
import type { Resources } from "../model/resources.js";
import { WORKER_STATES } from "../model/snapshot.js";
import type { NodeGroupNeed } from "../planner/capacity/nodes-needed.js";
import type { PoolStatus, RollStatus, Status, TeamStatus } from "../scaler/api.js";
import type { Overview } from "./dashboard-data.js";
import { areAttemptsFailing, pinProblem } from "./trouble.js";

const SHOWN_NODES = 8;

/** Each completes "Limited by …". */
export const LIMIT_NAMES: Record<PoolStatus["limit"], string> = {
  tasks: "its tasks",
  max: "its max",
  share: "its share",
  "team-max": "its team's max",
  "wait-target": "its wait target",
  "no-node-fits": "no node that fits",
  hysteresis: "hysteresis",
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

export type Fact = readonly [label: string, text: string];

/** The words in which the terminal and the dashboard explain a pool. */
export interface Explanation {
  readonly headline: string;
  /** The reason, the remedy, and whatever is out of the ordinary. */
  readonly causes: readonly Fact[];
  readonly estimates: readonly Fact[];
}

export interface PoolContext {
  readonly status: Status;
  readonly nowMs: number;
  readonly shape: Resources | undefined;
}

export function explain(pool: PoolStatus, context: PoolContext): Explanation {
  const size = `${counted(pool.target, "worker")}${pool.need > pool.target ? ` of the ${pool.need} it could use` : ""}`;
  return {
    headline: `Its target is ${size}, limited by ${LIMIT_NAMES[pool.limit]}.`,
    causes: [["Why", pool.reason], ["To change it", pool.remedy], ...conditions(pool, context)],
    estimates: estimates(pool, context),
  };
}

/** How long ago the last iteration was, if that is longer than a slow one explains. */
export function staleForMs({ nowMs, intervalMs, status }: Overview): number | undefined {
  const ageMs = nowMs - (status.iteratedAtMs ?? nowMs);
  return status.role !== "standby" && ageMs > 3 * intervalMs + 30_000 ? ageMs : undefined;
}

export function describeAction({ kind, workers }: Action): string {
  if (kind === "error-mode-began") return "entered error mode";
  if (kind === "error-mode-ended") return "left error mode";
  const some = counted(workers, "worker");
  return kind === "failed" ? `${some} failed` : `${kind.replace("-", " ")} ${some}`;
}

/** Completes "node group NAME …". */
export function describeNodeGroup({ nodes, needed, canSwitchOff }: NodeGroupNeed): string {
  const names = canSwitchOff.slice(0, SHOWN_NODES).join(", ");
  const more = canSwitchOff.length > SHOWN_NODES ? ` and ${canSwitchOff.length - SHOWN_NODES} more` : "";
  const spare = canSwitchOff.length > 0 ? `; ${names}${more} could be switched off now` : "";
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

function conditions(pool: PoolStatus, { status, nowMs }: PoolContext): Fact[] {
  const { errorMode, pin, roll, starvedForMs } = pool;
  const span = (ms: number): string => formatDuration(Math.max(1000, Math.round(ms / 1000) * 1000));
  const facts: Fact[] = [];
  if (errorMode) {
    const probe = errorMode.nextProbeAtMs > nowMs ? `in ${span(errorMode.nextProbeAtMs - nowMs)}` : "now";
    facts.push(["Error mode", `for ${span(nowMs - errorMode.sinceMs)}; a probe worker is due ${probe}`]);
    if (!pool.reason.includes(errorMode.cause)) facts.push(["Cause", errorMode.cause]);
  }
  if (status.paused || pool.paused) facts.push(["Paused", status.paused ? "with all other pools" : "until resumed"]);
  if (pin) {
    const until = `for another ${span(pin.untilMs - nowMs)}, until ${formatMoment(pin.untilMs, nowMs)}`;
    const problem = pinProblem(pool);
    const shortfall = problem === "not met" ? `; not met, as it gets ${pool.target}` : problem && `; it ${problem}`;
    facts.push(["Pinned", `at ${counted(pin.workers, "worker")} ${until}${shortfall ?? ""}`]);
  }
  if (roll) facts.push(["Rolling", describeRoll(roll)]);
  facts.push(...failureFacts(pool));
  const team = status.teams?.find(({ name }) => name === pool.team);
  if (team) facts.push(["Team", `${team.name} ${describeTeam(team)}`]);
  if (starvedForMs > 0) facts.push(["Starved", `tasks and no worker for ${span(starvedForMs)}`]);
  if (pool.limit === "kill-budget" && status.killBudgetMs !== null && status.killBudgetMs < 0) {
    facts.push(["Kill budget", `overdrawn by ${span(-status.killBudgetMs)} of work`]);
  }
  return facts;
}

/** `3 old workers left; it waits, because the pool is paused` */
export function describeRoll({ outdated, halted, cause }: RollStatus): string {
  const left = `${counted(outdated, "old worker")} left`;
  return cause === undefined ? left : `${left}; it ${halted ? "is halted" : "waits"}, because ${cause}`;
}

/** `12 tasks failed for good; attempts fail at 2/min (4% of recent ones)` */
export function describeFailures({ failures, ready }: PoolStatus): string {
  if (!failures)
    return ready === null ? "unknown" : "its source does not show them, unless a deadLetterQueue holds them";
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

function failureFacts({ failures, crashes, errorMode, reason }: PoolStatus): Fact[] {
  const facts: Fact[] = [];
  const lastCause = failures && (failures.held || areAttemptsFailing(failures)) ? failures.lastCause : undefined;
  if (lastCause && !reason.includes(lastCause)) facts.push(["Last failure", lastCause]);
  if (!crashes) return facts;
  if (!errorMode) facts.push(["Crashes", describeCrashes(crashes)]);
  const likely = errorMode
    ? "Either every task ends its worker, or one that does is handed out again and again."
    : "A few tasks end the worker that takes them. The pool goes on, and replaces its workers.";
  return [...facts, ["Likely cause", [likely, crashes.advice].filter(Boolean).join(" ")]];
}

function estimates(pool: PoolStatus, { shape }: PoolContext): Fact[] {
  const inFlight = pool.inFlight === null ? "those in flight unknown" : `${pool.inFlight} in flight`;
  return [
    ["Tasks", pool.ready === null ? "unknown" : `${pool.ready} ready, ${inFlight}`],
    ["Oldest wait", oldestWait(pool)],
    ["Workers", workersByState(pool)],
    ...(shape ? [["Worker size", formatResources(shape)] as const] : []),
    ["Rates", `${formatRate(pool.publishRate)} published, ${formatRate(pool.consumeRate)} consumed`],
    ["Failures", describeFailures(pool)],
    ["Task time", formatDuration(pool.taskTimeMs)],
    ["Start-up", formatDuration(pool.startupMs)],
    ["Time left", timeLeft(pool)],
  ];
}

/** `12s`, or `~12s` for an estimate. */
export function formatOldestWait({ oldestWaitMs, oldestWaitIsEstimate }: PoolStatus): string | undefined {
  return oldestWaitMs ? `${oldestWaitIsEstimate ? "~" : ""}${formatDuration(oldestWaitMs)}` : undefined;
}

function oldestWait({ ready, oldestWaitMs, oldestWaitIsEstimate, maxWaitMs }: PoolStatus): string {
  const target = maxWaitMs === undefined ? "" : `; the target is ${formatDuration(maxWaitMs)}`;
  if (!ready) return `${ready === null ? "unknown" : "no task is ready"}${target}`;
  const age = formatDuration(oldestWaitMs ?? 0);
  return `${oldestWaitIsEstimate ? `about ${age}, estimated from the arrivals` : age}${target}`;
}

/** `uses 42%, with a share of 50% and a max of 80%` */
export function describeTeam({ use, share, max }: TeamStatus): string {
  const percent = (fraction: number): string => `${Number((100 * fraction).toFixed(1))}%`;
  const limits = [share > 0 && `a share of ${percent(share)}`, max !== null && `a max of ${percent(max)}`];
  return `uses ${percent(use)} of the cluster, with ${limits.filter(Boolean).join(" and ") || "no share"}`;
}

function timeLeft({ ready, inFlight, timeLeftMs }: PoolStatus): string {
  if (ready === null) return "unknown";
  if (ready + (inFlight ?? 0) === 0) return "no tasks";
  return timeLeftMs === null ? "the backlog is not shrinking" : `about ${formatDuration(timeLeftMs)}`;
}
