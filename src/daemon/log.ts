import { destination, type Logger, pino, stdTimeFunctions } from "pino";
import type { Settings } from "../config/settings/settings.js";
import { actionLines } from "../model/action-lines.js";
import { printable } from "../model/format.js";
import type { ScalerEvent, WorkerEnding } from "../scaler/api.js";

export type Log = Logger;

const STANDARD_ERROR = 2;

/** Log messages and plain fields only: an error object may carry the credentials of its request. */
export async function createLog({ level, format }: Settings["log"]): Promise<Log> {
  const isPretty = format === "pretty" || (format === "auto" && process.stderr.isTTY);
  const target = { destination: STANDARD_ERROR, sync: true };
  const stream = isPretty
    ? (await import("pino-pretty")).PinoPretty({
        ...target,
        hideObject: true,
        translateTime: "SYS:HH:MM:ss",
        messageFormat: (record, key) => printable(String(record[key])),
      })
    : destination({ dest: STANDARD_ERROR, sync: true });
  // A terminal that has gone must not end the daemon.
  stream.on("error", () => {});
  const formatters = { level: (label: string) => ({ level: label }) };
  return pino({ level, base: null, timestamp: stdTimeFunctions.isoTime, formatters }, stream);
}

type Line = readonly [level: "debug" | "info" | "warn" | "error", message: string];

const ENDINGS: Record<WorkerEnding, Line> = {
  exited: ["info", "has exited"],
  killed: ["info", "is gone"],
  failed: ["warn", "has failed"],
  lost: ["warn", "was lost"],
  preempted: ["warn", "was preempted"],
};

function linesOf(event: ScalerEvent): Line[] {
  switch (event.type) {
    case "iterated":
      return [["debug", `iteration took ${Math.round(event.durationMs)} ms`]];
    case "planned":
      return event.plan.outcomes.map(({ pool, target, reason }) => ["debug", `${pool} to have ${target}: ${reason}`]);
    case "would-act":
      return actionLines(event.plan, event.nodes).map((action) => ["info", `would ${action}`]);
    case "worker-started":
      return [["info", `started ${event.worker} on ${event.nodeName}: ${event.reason}`]];
    case "worker-pilled":
      return [["info", `sent ${event.worker} its pill: ${event.reason}`]];
    case "worker-killed":
      return [[event.cause === "direct" ? "info" : "warn", `killed ${event.worker}: ${event.reason}`]];
    case "worker-ended": {
      const [level, ending] = ENDINGS[event.ending];
      return [[level, `${event.worker} ${ending}${event.detail ? `: ${event.detail}` : ""}`]];
    }
    case "error-mode-began":
      return [["error", `${event.pool} is in error mode: ${event.cause}`]];
    case "error-mode-ended":
      return [["info", `${event.pool} is out of error mode: ${event.cause}`]];
    case "warning":
      return [["warn", event.message]];
    case "warning-cleared":
      return [["info", `no longer so: ${event.message}`]];
  }
}

/** What a log is searched by. Plans and snapshots go to the journal instead. */
const FIELDS = new Set(["pool", "worker", "node", "nodeName", "cause", "ending", "lostMs", "durationMs"]);

export function logEvent(log: Log, event: ScalerEvent): void {
  const fields = Object.fromEntries(Object.entries(event).filter(([name]) => FIELDS.has(name)));
  for (const [level, message] of linesOf(event)) log[level]({ event: event.type, ...fields }, message);
}
