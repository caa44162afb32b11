import type { Settings } from "../config/settings/settings.js";
import type { Snapshot } from "../model/snapshot.js";
import { plan } from "../planner/planner.js";
import type { Pools } from "../ports/pools.js";
import type { Status } from "../scaler/api.js";
import { createScaler } from "../scaler/scaler.js";
import { openQueues, systemClock } from "./backends.js";
import { openCluster } from "./cluster.js";
import { newWorkerId } from "./worker-launch.js";

const refuse = (): Promise<never> => Promise.reject(new Error("a dry run stores nothing"));

/** One iteration of a dry run that has no memory. Without the cluster's state there is no snapshot. */
export async function observeOnce(
  settings: Settings,
  pools: Pools,
): Promise<{ readonly snapshot: Snapshot | undefined; readonly status: Status }> {
  const [cluster, queues] = [await openCluster(settings, { readOnly: true }), openQueues(settings)];
  const scaler = createScaler({
    ...{ pools, cluster, queues },
    settings: settings.scaler,
    dryRun: true,
    clock: systemClock,
    planner: plan,
    store: { read: async () => ({ revision: 0, value: undefined }), write: refuse, setAside: refuse },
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
