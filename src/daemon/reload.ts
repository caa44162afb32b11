import { isDeepStrictEqual } from "node:util";
import type { Settings } from "../config/settings/settings.js";

/** What the daemon's parts are built from, by the keys that set it. */
function fixedAtStart({ cluster, server, stateDir, election, tasks, log }: Settings): Record<string, unknown> {
  return {
    "cluster.*": cluster,
    "server.*": server,
    "state.dir": stateDir,
    "leader.election": election,
    "tasks.store": tasks.store,
    "log.format": log.format,
  };
}

/** The settings of a running daemon after a reload, and the changes that must wait for a restart. */
export function reloaded(old: Settings, next: Settings): { settings: Settings; waiting: string[] } {
  const [before, after] = [fixedAtStart(old), fixedAtStart(next)];
  const { scaler, queues, poolsDir, speculation } = next;
  const tasks = { ...next.tasks, store: old.tasks.store };
  return {
    settings: { ...old, scaler, queues, poolsDir, speculation, tasks, log: { ...old.log, level: next.log.level } },
    waiting: Object.keys(before).filter((keys) => !isDeepStrictEqual(before[keys], after[keys])),
  };
}
