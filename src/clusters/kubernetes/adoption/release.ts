import type { Releaser, Replacements } from "../../release.js";
import { KubeApi } from "../api/api.js";
import { conditionOf, type Deployment, type Pod } from "../api/objects.js";
import { isFullQuota } from "../api/refusals.js";
import { KubernetesCluster, type KubernetesOptions } from "../cluster.js";
import { deploymentOf } from "../state/pods.js";
import { changeReplicas } from "./replicas.js";

export function kubernetesReleaser(options: KubernetesOptions): Releaser {
  const api = new KubeApi(options.connection);
  return {
    cluster: new KubernetesCluster({ ...options, signalsEveryPill: true }),
    maxDurationMs: options.maxDurationMs,
    instance: "pod",
    async restore({ job }, adoptedCount) {
      const count = await changeReplicas(api, job, (replicas) => Math.max(replicas, adoptedCount));
      return count === undefined ? undefined : { count, replacements: () => replacements(api, job, adoptedCount) };
    },
    close: () => api.close(),
  };
}

async function replacements(api: KubeApi, name: string, count: number): Promise<Replacements> {
  const deployment = await api.find<Deployment>(api.path("deployments", name));
  // One that has been deleted meanwhile will replace nobody.
  const missing = deployment ? Math.max(0, count - (deployment.status?.readyReplicas ?? 0)) : 0;
  return {
    missing,
    lackRoom: deployment !== undefined && missing > 0 && (await lacksRoom(api, deployment)),
    detached: [],
  };
}

/** Workers are copies of its pods, so they also hold the quota, the host ports and the places apart that those need. */
async function lacksRoom(api: KubeApi, deployment: Deployment): Promise<boolean> {
  if (isFullQuota(conditionOf(deployment, "ReplicaFailure")?.message)) return true;
  return (await api.list<Pod>("pods", "status.phase=Pending")).some(
    (pod) =>
      deploymentOf(pod.metadata) === deployment.metadata.name &&
      conditionOf(pod, "PodScheduled")?.reason === "Unschedulable",
  );
}
