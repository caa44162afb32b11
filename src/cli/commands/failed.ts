import { wholeNumber } from "../../config/parsing/values.js";
import { findPool } from "../../config/pools/find-pool.js";
import { PoolsFolder } from "../../config/pools/pools-folder.js";
import { openQueues } from "../../daemon/backends.js";
import type { DaemonClient } from "../../http/daemon-client.js";
import { counted } from "../../model/format.js";
import { usesTaskService } from "../../queues/declarations.js";
import { DEFAULT_FAILED_LISTED, MAX_FAILED_LISTED, type PoolFailures } from "../../queues/pools/failed.js";
import { defineCommand } from "../command.js";
import { type DaemonFlags, daemonFlags, withDaemon } from "../daemon-client.js";
import { flagValue } from "../flag-values.js";
import { settingsFrom } from "../settings-flags.js";
import { failedTable } from "../text/failed.js";
import { jsonFlag, print, printJson, tell } from "../text/output.js";

/** A broker may move its tasks back one at a time. */
const RETRY_TIMEOUT_MS = 10 * 60_000;

/** One pool's failed tasks. */
interface Failed {
  list(limit: number): Promise<PoolFailures>;
  retry(): Promise<number>;
}

function atDaemon(daemon: DaemonClient, pool: string): Failed {
  return {
    list: async (limit) =>
      (await daemon.request("GET", "/api/failed", { query: { pool, limit } })).body as PoolFailures,
    async retry() {
      const { body } = await daemon.request("POST", "/api/failed/retry", {
        body: { pool },
        timeoutMs: RETRY_TIMEOUT_MS,
      });
      return (body as { retried: number }).retried;
    },
  };
}

/** A broker that the pool's file names is asked directly, so that no daemon need be running. */
async function withFailed(flags: DaemonFlags, pool: string, use: (failed: Failed) => Promise<void>): Promise<void> {
  const settings = settingsFrom(flags);
  const entries = flags.url ? [] : await new PoolsFolder(settings).read(Date.now()).catch(() => []);
  const spec = entries.length > 0 ? findPool(entries, pool) : undefined;
  if (!spec || usesTaskService(spec.source))
    return withDaemon(flags, (daemon) => use(atDaemon(daemon, pool)), settings);
  const queues = openQueues(settings);
  await use({ list: (limit) => queues.failed(spec, limit), retry: () => queues.retry(spec) }).finally(() =>
    queues.close(),
  );
}

async function list(failed: Failed, pool: string, limit: number, asJson: boolean): Promise<void> {
  const found = await failed.list(limit);
  const { count, tasks, notes } = found;
  if (asJson) return printJson(found);
  if (tasks.length > 0) print(`${failedTable(tasks, Date.now())}\n`);
  const part = tasks.length > 0 && tasks.length < (count ?? 0) ? `, of which ${tasks.length} are shown` : "";
  if (count !== null) print(`${pool} has ${count === 0 ? "no failed tasks" : counted(count, "failed task")}${part}.`);
  for (const note of notes) print(`${note}.`);
}

async function retry(failed: Failed, pool: string, asJson: boolean): Promise<void> {
  const retried = await failed.retry();
  if (asJson) printJson({ retried });
  else print(`${counted(retried, "failed task")} of ${pool} ${retried === 1 ? "is" : "are"} ready again.`);
  const { count } = await failed.list(1);
  if (count)
    tell(`warning: ${pool} still has ${counted(count, "failed task")}, which failed again or cannot be retried here`);
}

export const command = defineCommand({
  command: "failed <pool>",
  describe: "List a pool's failed tasks, or retry them",
  builder: (yargs) =>
    yargs.positional("pool", { type: "string", demandOption: true }).options({
      retry: { type: "boolean", describe: "Make all of them ready again" },
      limit: {
        type: "string",
        requiresArg: true,
        coerce: flagValue("--limit", wholeNumber(1, MAX_FAILED_LISTED)),
        describe: "The most tasks to list",
        defaultDescription: String(DEFAULT_FAILED_LISTED),
        conflicts: "retry",
      },
      ...daemonFlags,
      ...jsonFlag,
    }),
  handler(flags) {
    const { pool, limit = DEFAULT_FAILED_LISTED, json = false } = flags;
    return withFailed(flags, pool, (failed) =>
      flags.retry ? retry(failed, pool, json) : list(failed, pool, limit, json),
    );
  },
});
