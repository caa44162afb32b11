import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { Status } from "../../src/scaler/api.js";
import { runCli, startCli } from "./cli.js";
import { tempFolder, writeFiles } from "./files.js";
import { freePorts } from "./ports.js";
import { waitFor } from "./wait.js";

export interface Configuration {
  /** Laid over short intervals and a free port. */
  settings?: Record<string, string | number>;
  /** By pool name: its `worker.yml`, as text or as an object. */
  pools?: Record<string, string | object>;
  files?: Record<string, string>;
}

/** A daemon leaves its local workers running when it is killed, and busy ones that are not interruptible when it stops. */
async function endLeftWorkers(stateDir: string) {
  const records = join(stateDir, "workers");
  if (!existsSync(records) || readdirSync(records).length === 0) return;
  const { LocalCluster } = await import("../../src/clusters/local/cluster.js");
  const cluster = new LocalCluster({ stateDir, closeGraceMs: 0 });
  // A test may have left records that cannot be read, and then knows of no process.
  await cluster.read([]).then(
    () => cluster.close(),
    () => {},
  );
}

/** Writes a configuration into a temporary folder. Its state folder is `state`. */
export async function configure({ settings, pools = {}, files = {} }: Configuration = {}) {
  const all = {
    "scaling.interval": "100ms",
    "scaling.scale-after": "1s",
    "scaling.observe-window": "1s",
    "state.dir": "state",
    "server.port": await freePorts(),
    ...settings,
  };
  const lines = Object.entries(all).map(([key, value]) => `${key}=${value}\n`);
  const folder = tempFolder({ "poolwright.properties": lines.join(""), "pools/.keep": "", ...files });
  const [config, stateDir] = [join(folder, "poolwright.properties"), join(folder, "state")];
  // Hooks run last to first, so this follows the end of every daemon, and precedes the removal of the folder.
  onTestFinished(() => endLeftWorkers(stateDir));
  const writePool = (name: string, pool: string | object) =>
    writeFiles(folder, { [`pools/${name}/worker.yml`]: typeof pool === "string" ? pool : JSON.stringify(pool) });
  for (const [name, pool] of Object.entries(pools)) writePool(name, pool);
  return {
    folder,
    config,
    stateDir,
    token: settings?.["server.token"],
    writePool,
    /** Runs a command with `--config` after its other arguments. */
    cli: (args: string[], input?: string) => runCli([...args, "--config", config], { input }),
  };
}

export type Installation = Awaited<ReturnType<typeof configure>>;

/**
 * Starts `poolwright run` and waits for its first iteration. To restart a daemon, pass the one that has ended.
 * It is stopped when the current test ends.
 */
export async function startDaemon(
  setup: Configuration | Installation = {},
  { args = [], env, main }: { args?: string[]; env?: Record<string, string>; main?: string } = {},
) {
  const installation = "config" in setup ? setup : await configure(setup);
  const { child, output, exited } = startCli(["run", "--config", installation.config, ...args], { env, main });
  /** The log's records so far. */
  const logs = () =>
    output.stderr
      .split("\n")
      .slice(0, -1)
      .filter((line) => line.startsWith("{"))
      .map((line) => JSON.parse(line));
  const address = (): string | undefined => logs().find((record) => record.event === "listening")?.url;
  await waitFor("the daemon to listen", () => address() ?? child.exitCode !== null);
  const url = address();
  if (url === undefined) throw new Error(`The daemon did not start:\n${output.stderr}`);
  const headers: Record<string, string> = installation.token ? { authorization: `Bearer ${installation.token}` } : {};
  const get = async (path: string) => (await fetch(url + path, { headers })).json();
  const status = (): Promise<Status> => get("/api/status");
  await status();
  return {
    ...installation,
    ...{ url, child, output, exited, logs, get, status },
    pool: async (name: string) => (await status()).pools.find((pool) => pool.name === name),
    stop(signal: NodeJS.Signals = "SIGTERM") {
      child.kill(signal);
      return exited;
    },
  };
}
