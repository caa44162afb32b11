import { join } from "node:path";
import { NomadLease } from "../clusters/nomad/leadership/lease.js";
import { NomadStore } from "../clusters/nomad/leadership/store.js";
import { systemCause } from "../config/parsing/text-file.js";
import type { Settings } from "../config/settings/settings.js";
import type { Problem } from "../model/problems.js";
import type { Lease } from "../ports/lease.js";
import type { Store } from "../ports/store.js";
import { FileLease } from "../state/file-lease.js";
import { FileStore } from "../state/file-store.js";
import { PostgresLease } from "../state/postgres-lease.js";
import { PostgresStore } from "../state/postgres-store.js";
import { nomadOptions } from "./nomad-options.js";

/** The lease, and the store that lives beside it. */
export interface Leadership {
  readonly lease: Lease;
  readonly store: Store;
  /** The rights that they need. Changes nothing. */
  check(): Promise<Problem[]>;
  /** Gives up the lease, so that a standby leads at once. */
  close(): Promise<void>;
}

export const folderLockOf = ({ stateDir }: Settings): Lease => new FileLease(join(stateDir, "daemon.lock"));

/** Every daemon holds this, leader or not. */
export async function lockStateFolder(lock: Lease, { stateDir }: Settings): Promise<void> {
  const isOurs = await lock.acquire().catch((error) => {
    throw new Error(`state.dir ${stateDir} cannot be used: ${systemCause(error)}`);
  });
  if (!isOurs) throw new Error(`another daemon is already running on ${stateDir}; each needs its own state.dir`);
}

/** Touches nothing yet. */
export function openLeadership(settings: Settings, folderLock = folderLockOf(settings)): Leadership {
  const { election, stateDir, tasks } = settings;
  if (election === "nomad") {
    const options = { ...nomadOptions(settings), stateDir };
    const [lease, store] = [new NomadLease(options), new NomadStore(options)];
    const close = async (): Promise<void> => {
      await lease.release();
      lease.close();
      store.close();
    };
    return { lease, store, check: () => store.check(), close };
  }
  if (election === "postgres" && tasks.store.type === "postgres") {
    const options = { url: tasks.store.url, stateDir };
    const lease = new PostgresLease(options);
    return { lease, store: new PostgresStore(options), check: async () => [], close: () => lease.release() };
  }
  const store = new FileStore(join(stateDir, "scaler.json"));
  return { lease: folderLock, store, check: async () => [], close: async () => {} };
}
