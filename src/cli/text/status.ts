import { formatDuration } from "../../model/format.js";
import type { PoolStatus, Status } from "../../scaler/api.js";
import {
  describeCrashes,
  describeFailures,
  describeNodeGroup,
  describeRoll,
  describeTeam,
  formatOldestWait,
  pinShortfall,
} from "../../server/phrases.js";
import { areAttemptsFailing } from "../../server/trouble.js";
import { table } from "./output.js";

function notesOn(pool: PoolStatus, nowMs: number): string[] {
  const { name, pin, errorMode, roll, failures, crashes } = pool;
  const lastCause = failures?.lastCause ? `; last, ${failures.lastCause}` : "";
  const until = (atMs: number): string => formatDuration(Math.max(0, atMs - nowMs));
  const notes = [
    pin && `is pinned to ${pin.workers} for another ${until(pin.untilMs)}${pinShortfall(pool)}`,
    errorMode && `is in error mode, with the next probe in ${until(errorMode.nextProbeAtMs)}: ${errorMode.cause}`,
    roll && `is rolling, with ${describeRoll(roll)}`,
    failures &&
      (failures.held || areAttemptsFailing(failures)) &&
      `has failures: ${describeFailures(pool)}${lastCause}`,
    crashes && !errorMode && `has crashes: ${describeCrashes(crashes)}`,
  ];
  return notes.flatMap((note) => (note ? [`${name} ${note}`] : []));
}

function rowOf(pool: PoolStatus): (string | number)[] {
  const { name, ready, inFlight, workers, target, timeLeftMs, reason } = pool;
  const { waiting, starting, idle, busy, running, draining } = workers;
  const timeLeft = timeLeftMs ? formatDuration(timeLeftMs) : "-";
  return [
    name,
    ready ?? "?",
    inFlight ?? "?",
    idle + busy + running,
    waiting + starting,
    draining,
    target,
    timeLeft,
    formatOldestWait(pool) ?? "-",
    pool.failures?.held ?? "?",
    reason,
  ];
}

const HEADER = [
  "POOL",
  "READY",
  "IN FLIGHT",
  "UP",
  "STARTING",
  "DRAINING",
  "TARGET",
  "TIME LEFT",
  "OLDEST",
  "FAILED",
  "WHY",
];

export function statusText(status: Status, nowMs: number): string {
  const { role, iteratedAtMs, paused, warnings, pools, teams = [], nodeGroups = [] } = status;
  const noIteration = role === "standby" ? "which shows the pools only once it leads" : "no iteration yet";
  const age =
    iteratedAtMs === null ? noIteration : `last iteration ${formatDuration(Math.max(0, nowMs - iteratedAtMs))} ago`;
  const notes = [
    ...nodeGroups.map((group) => `node group ${group.name} ${describeNodeGroup(group)}`),
    ...teams.map((team) => `team ${team.name} ${describeTeam(team)}`),
    ...pools.flatMap((pool) => notesOn(pool, nowMs)),
    ...warnings.map((text) => `warning: ${text}`),
  ];
  return [
    `${role}, ${age}${paused ? ", all pools paused" : ""}`,
    pools.length > 0 && table(HEADER, pools.map(rowOf)),
    notes.join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}
