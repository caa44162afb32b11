import { hasStatus } from "../../../http/client.js";
import type { KubeApi } from "../api/api.js";
import type { KubeObject } from "../api/objects.js";

const MAX_CONFLICTS = 10;

interface Scale extends KubeObject {
  readonly spec: { readonly replicas?: number };
}

/** Changes a Deployment's count by compare-and-set, and gives the new one. `undefined` if the Deployment is gone. */
export async function changeReplicas(
  api: KubeApi,
  deployment: string,
  change: (replicas: number) => number,
): Promise<number | undefined> {
  const path = `${api.path("deployments", deployment)}/scale`;
  for (let conflicts = 0; ; conflicts++) {
    const scale = await api.find<Scale>(path);
    if (!scale) return undefined;
    const replicas = Math.max(0, change(scale.spec.replicas ?? 0));
    try {
      await api.send("PUT", path, { body: { ...scale, spec: { replicas } } });
      return replicas;
    } catch (error) {
      // Its controller writes the status whenever a pod comes or goes.
      if (!hasStatus(error, 409) || conflicts === MAX_CONFLICTS) throw error;
    }
  }
}
