import type { Snapshot } from "../../model/snapshot.js";
import { plan } from "../../planner/planner.js";
import type { ScalerParts, Status } from "../../scaler/api.js";
import { createScaler } from "../../scaler/scaler.js";
import { systemClock } from "./backends.js";
import { newWorkerId } from "./worker-launch.js";

const refuse = (): Promise<never> => Promise.reject(new Error("a look at the system stores nothing"));

/** One iteration of a dry run that has no memory. Without the cluster's state there is no snapshot. */
export async function look(
  parts: Pick<ScalerParts, "pools" | "cluster" | "queues" | "settings">,
): Promise<{ readonly snapshot: Snapshot | undefined; readonly status: Status }> {
  const scaler = createScaler({
    ...parts,
    dryRun: true,
    clock: systemClock,
    planner: plan,
    store: { read: async () => ({ revision: 0, value: undefined }), write: refuse, setAside: refuse },
    lease: { acquire: async () => false, isHeld: () => false, release: async () => {} },
    newWorkerId,
    workerEnv: () => ({}),
    onEvent: () => {},
  });
  await scaler.iterate();
  return { snapshot: scaler.snapshot(), status: scaler.status() };
}
