import type { ClusterState } from "../../../ports/cluster.js";
import type { Releaser } from "../../release.js";
import { KubeApi } from "../api/api.js";
import type { Deployment } from "../api/objects.js";
import { KubernetesCluster, type KubernetesOptions } from "../cluster.js";
import { changeReplicas } from "./replicas.js";

export function kubernetesReleaser(options: KubernetesOptions): Releaser {
  const { connection, maxDurationMs } = options;
  const api = new KubeApi(connection);

  const restore: Releaser["restore"] = async ({ job }, adoptedCount) => {
    const count = await changeReplicas(api, job, (replicas) => Math.max(replicas, adoptedCount));
    const replacements = async ({ blocked = [] }: ClusterState) => ({
      missing: Math.max(
        0,
        adoptedCount - ((await api.find<Deployment>(api.path("deployments", job)))?.status?.readyReplicas ?? 0),
      ),
      lackRoom: blocked.some(({ name }) => name === `${api.namespace}/${job}`),
      detached: [],
    });
    return count === undefined ? undefined : { count, replacements };
  };
  return { cluster: new KubernetesCluster(options), maxDurationMs, instance: "pod", restore, close: () => api.close() };
}
