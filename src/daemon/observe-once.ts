import type { Settings } from "../config/settings/settings.js";
import type { Snapshot } from "../model/snapshot.js";
import { plan } from "../planner/planner.js";
import type { Pools } from "../ports/pools.js";
import type { Status } from "../scaler/api.js";
import { createScaler } from "../scaler/scaler.js";
import { parseState, type StoredState } from "../scaler/state/stored-state.js";
import { openQueues, systemClock } from "./backends.js";
import { openCluster } from "./cluster.js";
import { openLeadership } from "./leadership.js";
import { newWorkerId } from "./worker-launch.js";

const refuse = (): Promise<never> => Promise.reject(new Error("a dry run stores nothing"));

/**
 * What a daemon has stored of its pools. Its workers are left out: only several reads could show that one of them has
 * gone, and they all have if a local daemon has stopped.
 */
export async function storedPools(settings: Settings): Promise<StoredState | undefined> {
  const leadership = await openLeadership(settings);
  const { value } = await leadership.store.read().finally(() => leadership.close());
  const stored = parseState(value);
  return stored && { ...stored, workers: [], pools: stored.pools.map((pool) => ({ ...pool, otherWorkers: 0 })) };
}

/** One iteration of a dry run that remembers only `stored`. Without the cluster's state there is no snapshot. */
export async function observeOnce(
  settings: Settings,
  pools: Pools,
  stored?: StoredState,
): Promise<{ readonly snapshot: Snapshot | undefined; readonly status: Status }> {
  const [cluster, queues] = [await openCluster(settings, { readOnly: true }), openQueues(settings)];
  const scaler = createScaler({
    ...{ pools, cluster, queues },
    settings: settings.scaler,
    dryRun: true,
    clock: systemClock,
    planner: plan,
    store: { read: async () => ({ revision: 0, value: stored }), write: refuse, setAside: refuse },
    lease: { acquire: async () => false, isHeld: () => false, release: async () => {} },
    newWorkerId,
    workerEnv: () => ({}),
    onEvent: () => {},
  });
  try {
    await scaler.iterate();
    return { snapshot: scaler.snapshot(), status: scaler.status() };
  } finally {
    await Promise.all([cluster.close(), queues.close()]);
  }
}
