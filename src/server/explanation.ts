import { formatMoment } from "../model/clock-text.js";
import { counted, formatDuration, formatResources } from "../model/format.js";
import type { Resources } from "../model/resources.js";
import type { PoolStatus, Status } from "../scaler/api.js";
import {
  describeCrashes,
  describeFailures,
  describeRoll,
  describeTeam,
  formatRate,
  LIMIT_NAMES,
  pinShortfall,
  workersByState,
} from "./phrases.js";
import { areAttemptsFailing } from "./trouble.js";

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

function conditions(pool: PoolStatus, { status, nowMs }: PoolContext): Fact[] {
  const { errorMode, pin, roll, starvedForMs } = pool;
  const span = (ms: number): string => formatDuration(Math.max(1000, Math.round(ms / 1000) * 1000));
  const facts: Fact[] = [];
  if (errorMode) {
    facts.push(["Error mode", `for ${span(nowMs - errorMode.sinceMs)}`]);
    if (!pool.reason.includes(errorMode.cause)) facts.push(["Cause", errorMode.cause]);
  }
  if (status.paused || pool.paused) facts.push(["Paused", status.paused ? "with all other pools" : "until resumed"]);
  if (pin) {
    const until = `for another ${span(pin.untilMs - nowMs)}, until ${formatMoment(pin.untilMs, nowMs)}`;
    facts.push(["Pinned", `at ${counted(pin.workers, "worker")} ${until}${pinShortfall(pool)}`]);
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
  const rates = `${formatRate(pool.publishRate)} published, ${formatRate(pool.consumeRate)} consumed`;
  return [
    ["Tasks", pool.ready === null ? "unknown" : `${pool.ready} ready, ${inFlight}`],
    ["Oldest wait", oldestWait(pool)],
    ["Workers", workersByState(pool)],
    ...(shape ? [["Worker size", formatResources(shape)] as const] : []),
    ["Rates", pool.ready === null ? "unknown" : rates],
    ["Failures", describeFailures(pool)],
    ["Task time", formatDuration(pool.taskTimeMs)],
    ["Start-up", formatDuration(pool.startupMs)],
    ["Time left", timeLeft(pool)],
  ];
}

function oldestWait({ ready, oldestWaitMs, oldestWaitIsEstimate, maxWaitMs }: PoolStatus): string {
  const target = maxWaitMs === undefined ? "" : `; the target is ${formatDuration(maxWaitMs)}`;
  if (!ready) return `${ready === null ? "unknown" : "no task is ready"}${target}`;
  const age = formatDuration(oldestWaitMs ?? 0);
  return `${oldestWaitIsEstimate ? `about ${age}, estimated from the arrivals` : age}${target}`;
}

function timeLeft({ ready, inFlight, timeLeftMs }: PoolStatus): string {
  if (ready === null) return "unknown";
  if (ready + (inFlight ?? 0) === 0) return "no tasks";
  return timeLeftMs === null ? "the backlog is not shrinking" : `about ${formatDuration(timeLeftMs)}`;
}
