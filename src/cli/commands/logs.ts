import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { stripVTControlCharacters } from "node:util";
import { parseName } from "../../config/parsing/values.js";
import { PoolsFolder } from "../../config/pools/pools-folder.js";
import type { Settings } from "../../config/settings/settings.js";
import { openCluster } from "../../daemon/cluster.js";
import { HttpError } from "../../http/client.js";
import type { DaemonClient } from "../../http/daemon-client.js";
import { FailedWorkers } from "../../logs/failed-workers.js";
import { type LogEntry, type LogQuery, PoolLogs } from "../../logs/pool-logs.js";
import { InputError } from "../../model/problems.js";
import { defineCommand } from "../command.js";
import { daemonFlags, withDaemon } from "../daemon-client.js";
import { valueFlag } from "../flag-values.js";
import { settingsFrom } from "../settings-flags.js";
import { print, tell } from "../text/output.js";

/** The daemon answers with the first line, for which a request that follows may wait for long. */
const REPLY_TIMEOUT_MS = 24 * 86_400_000;

type Emit = (entry: LogEntry) => void;

async function readFromDaemon(daemon: DaemonClient, query: LogQuery, emit: Emit): Promise<void> {
  const options = { query: { ...query }, responseType: "stream", timeoutMs: REPLY_TIMEOUT_MS } as const;
  const { body } = await daemon.request("GET", "/api/logs", options).catch(async (error) => {
    if (!(error instanceof HttpError) || error.status === undefined) throw error;
    const { error: cause = error.message } = (await json(error.body as Readable)) as { error?: string };
    throw error.status === 400 ? new InputError(cause) : new Error(`the daemon refused: ${cause}`);
  });
  try {
    for await (const line of createInterface({ input: body as Readable })) emit(JSON.parse(line));
  } catch {
    throw new Error("the connection to the daemon was lost");
  }
}

async function readWithoutDaemon(settings: Settings, query: LogQuery, emit: Emit): Promise<void> {
  const folder = new PoolsFolder(settings);
  const pools = () => folder.read(Date.now());
  const cluster = await openCluster(settings, { readOnly: true });
  const workers = async () => (await cluster.read((await pools()).flatMap(({ spec }) => spec ?? []))).workers;
  const sources = { cluster, pools, workers, failedWorkers: new FailedWorkers(settings.stateDir) };
  await new PoolLogs(sources, query, emit).run(new AbortController().signal).finally(() => cluster.close());
}

function show(entry: LogEntry, namesWorker: boolean): void {
  if (entry.type === "line") {
    const text = stripVTControlCharacters(entry.text);
    print(namesWorker ? `${entry.worker} | ${text}` : text);
  } else if (entry.type === "failure") {
    print(`== ${entry.worker} failed on ${entry.node} at ${new Date(entry.atMs).toISOString()}: ${entry.cause}`);
  } else tell(entry.type === "problem" ? `error: ${entry.text}` : entry.text);
}

export const command = defineCommand({
  command: "logs <pool>",
  describe: "Print the output of a pool's workers",
  builder: (yargs) =>
    yargs
      .positional("pool", { type: "string", demandOption: true })
      .options(daemonFlags)
      .options({
        worker: valueFlag("worker", parseName, "Only this worker, and more of its output"),
        follow: { type: "boolean", alias: "f", describe: "Go on with new output and new workers" },
        failed: { type: "boolean", describe: "The workers that have failed, each with its cause" },
      }),
  async handler({ pool, worker, follow, failed, ...flags }) {
    // Without this, a reader that has had enough, like `head`, would leave us following for good.
    process.stdout.once("error", () => process.exit());
    const settings = settingsFrom(flags);
    const query = { pool, worker, follow, failed };
    const emit: Emit = (entry) => {
      if (entry.type === "problem") process.exitCode = 1;
      show(entry, worker === undefined);
    };
    const isLeading = (daemon: DaemonClient) => daemon.status().then(({ role }) => role !== "standby");
    const isServed = flags.url?.length || (await withDaemon(flags, isLeading, settings).catch(() => false));
    if (isServed) await withDaemon(flags, (daemon) => readFromDaemon(daemon, query, emit), settings);
    else await readWithoutDaemon(settings, query, emit);
  },
});
