import type { ClusterAdapter, ClusterContext } from "../clusters/backend.js";
import { CLUSTERS } from "../clusters/registry.js";
import type { Settings } from "../config/settings/settings.js";
import { InputError } from "../model/problems.js";
import type { Cluster } from "../ports/cluster.js";
import { advertisedUrls } from "../server/address.js";

type Use = Partial<Pick<ClusterContext, "owner" | "readOnly" | "isTemporary">>;

export function clusterContext(settings: Settings, use: Use = {}): ClusterContext {
  const { cluster, stateDir, tasks } = settings;
  return {
    values: cluster.values,
    owner: cluster.owner,
    stateDir,
    maxDurationMs: tasks.maxDurationMs,
    advertiseUrls: advertisedUrls(settings),
    readOnly: false,
    isTemporary: false,
    ...use,
  };
}

/** Connects to nothing yet. A local cluster that is not `readOnly` ends its workers when it is closed. */
export async function openCluster(settings: Settings, use: Use): Promise<Cluster> {
  const adapter = await CLUSTERS[settings.cluster.type].loadAdapter();
  return adapter.open(clusterContext(settings, use));
}

/** A method that only some adapters have. Where the chosen one lacks it, the error names those that have it. */
export async function clusterAbility<Name extends keyof ClusterAdapter>(
  { cluster }: Settings,
  name: Name,
): Promise<NonNullable<ClusterAdapter[Name]>> {
  const ability = (await CLUSTERS[cluster.type].loadAdapter())[name];
  if (ability) return ability;
  const able = await Promise.all(
    Object.entries(CLUSTERS).map(async ([type, { loadAdapter }]) => ((await loadAdapter())[name] ? [type] : [])),
  );
  throw new InputError(`this command needs cluster.type=${able.flat().join(" or ")}, not ${cluster.type}`);
}
