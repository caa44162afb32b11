import { existsSync } from "node:fs";
import { mkdir, readdir, rename, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { unknownName } from "../../config/parsing/nearest.js";
import { readWorkerFile, WORKER_FILE } from "../../config/pools/worker-file.js";
import type { Settings } from "../../config/settings/settings.js";
import { clusterAbility, clusterContext } from "../../daemon/cluster.js";
import { undefinedIfMissing } from "../../files/replace.js";
import type { DaemonClient } from "../../http/daemon-client.js";
import { counted } from "../../model/format.js";
import { InputError } from "../../model/problems.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import { defineCommand } from "../command.js";
import { daemonFlags, withDaemon } from "../daemon-client.js";
import { settingsFrom } from "../settings-flags.js";
import { print, tell } from "../text/output.js";

/** Under this name a daemon neither runs the pool nor takes its workers for orphans, and a second run finds it. */
const RELEASING_FILE = `${WORKER_FILE}.releasing`;
const ARCHIVE = ".released";
const DAEMON_TIMEOUT_MS = 60_000;
const MAX_POLL_MS = 1000;

export const command = defineCommand({
  command: "release [pool]",
  describe: "Hand a pool back to the cluster: restore its adopted job, drain its workers and purge their jobs",
  builder: (yargs) =>
    yargs
      .positional("pool", { type: "string", describe: "The pool's name" })
      .options(daemonFlags)
      .option("all", { type: "boolean", describe: "Every pool, and workers whose pool is gone" }),
  async handler({ pool, all = false, ...flags }) {
    if (all === (pool !== undefined)) throw new InputError("Name one pool, or give --all.");
    const settings = settingsFrom(flags);
    const openRelease = await clusterAbility(settings, "openRelease");
    const defined = await definedPools(settings);
    const names = defined.filter((name) => all || name === pool);
    const pools = new Map<string, PoolSpec | undefined>(names.map((name) => [name, specOf(name, settings)]));
    if (pool !== undefined && names.length === 0) pools.set(pool, undefined);
    const intervalMs = Math.min(settings.scaler.intervalMs, MAX_POLL_MS);
    const onProgress = (name: string, text: string): void => tell(`${name}: ${text}`);
    const release = openRelease(clusterContext(settings), { pools, all, intervalMs, onProgress });
    try {
      // Also shows that the cluster answers, before a file is touched.
      const workers = await release.workers();
      if (pool !== undefined && names.length + workers.length === 0) {
        throw new InputError(unknownName("pool", pool, defined));
      }
      for (const name of names) await withdraw(name, settings);
      await withDaemon(flags, (daemon) => waitUntilDropped(daemon, names, intervalMs), settings);
      const jobs = await release.run();
      for (const name of names) await archive(name, settings);
      print(`Released ${all ? counted(names.length, "pool") : pool}, and purged ${counted(jobs, "job")}.`);
    } finally {
      await release.close();
    }
  },
});

function fileOf(name: string, { poolsDir }: Settings): string | undefined {
  return [WORKER_FILE, RELEASING_FILE].map((file) => join(poolsDir, name, file)).find((file) => existsSync(file));
}

async function definedPools(settings: Settings): Promise<string[]> {
  const names = await readdir(settings.poolsDir).catch(undefinedIfMissing);
  return names?.filter((name) => fileOf(name, settings)) ?? [];
}

/** An invalid file stops the release: it may hold a count that must be restored. */
function specOf(name: string, settings: Settings): PoolSpec | undefined {
  const file = fileOf(name, settings);
  return file === undefined ? undefined : readWorkerFile(file, settings).spec;
}

async function withdraw(name: string, { poolsDir }: Settings): Promise<void> {
  await rename(join(poolsDir, name, WORKER_FILE), join(poolsDir, name, RELEASING_FILE)).catch(undefinedIfMissing);
}

/** Waits until a running daemon has ended an iteration without the pools. */
async function waitUntilDropped(daemon: DaemonClient, names: readonly string[], intervalMs: number): Promise<void> {
  const untilMs = performance.now() + DAEMON_TIMEOUT_MS;
  const iterations = new Set<number | null>();
  while (performance.now() < untilMs) {
    const status = await daemon.status().catch(() => undefined);
    if (status?.role !== "leader") return;
    const runs = status.pools.some(({ name, ready }) => names.includes(name) && ready !== null);
    if (!runs && iterations.add(status.iteratedAtMs).size > 1) return;
    await sleep(intervalMs);
  }
  throw new Error("the daemon still runs the pool, perhaps from another pools.dir: mend that, and run release again");
}

async function archive(name: string, { poolsDir }: Settings): Promise<void> {
  const [folder, kept] = [join(poolsDir, name), join(poolsDir, ARCHIVE, `${name}.yml`)];
  await mkdir(join(poolsDir, ARCHIVE), { recursive: true });
  await rename(join(folder, RELEASING_FILE), kept);
  tell(`${name}: its ${WORKER_FILE} is now ${kept}`);
  await rmdir(folder).catch(() =>
    tell(`warning: ${folder} holds other files; until it is moved it is an invalid pool`),
  );
}
