import { join } from "node:path";
import { systemCause } from "../config/parsing/text-file.js";
import type { Settings } from "../config/settings/settings.js";
import type { Leadership } from "../ports/leadership.js";
import type { Lease } from "../ports/lease.js";
import { FileLease } from "../state/file-lease.js";
import { FileStore } from "../state/file-store.js";
import { clusterAbility, clusterContext } from "./cluster.js";

export const folderLockOf = ({ stateDir }: Settings): Lease => new FileLease(join(stateDir, "daemon.lock"));

/** Every daemon holds this, leader or not. */
export async function lockStateFolder(lock: Lease, { stateDir }: Settings): Promise<void> {
  const isOurs = await lock.acquire().catch((error) => {
    throw new Error(`state.dir ${stateDir} cannot be used: ${systemCause(error)}`);
  });
  if (!isOurs) throw new Error(`another daemon is already running on ${stateDir}; each needs its own state.dir`);
}

/** Touches nothing yet. */
export async function openLeadership(settings: Settings, folderLock = folderLockOf(settings)): Promise<Leadership> {
  const { election, stateDir, tasks } = settings;
  if (election === settings.cluster.type) {
    const open = await clusterAbility(settings, "openLeadership");
    return open(clusterContext(settings));
  }
  if (election === "postgres" && tasks.store.type === "postgres") {
    const { PostgresLease } = await import("../state/postgres-lease.js");
    const { PostgresStore } = await import("../state/postgres-store.js");
    const options = { url: tasks.store.url, stateDir };
    const lease = new PostgresLease(options);
    return { lease, store: new PostgresStore(options), check: async () => [], close: () => lease.release() };
  }
  const store = new FileStore(join(stateDir, "scaler.json"));
  return { lease: folderLock, store, check: async () => [], close: async () => {} };
}
