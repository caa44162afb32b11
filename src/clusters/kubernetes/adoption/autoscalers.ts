import { InputError } from "../../../model/problems.js";
import type { KubeApi } from "../api/api.js";
import type { KubeObject } from "../api/objects.js";

interface Autoscaler extends KubeObject {
  readonly spec?: { readonly scaleTargetRef?: { readonly kind?: string; readonly name?: string } };
}

/** KEDA first, because it would make its HPA again. */
const KINDS = [
  ["scaledobjects", "KEDA's ScaledObject"],
  ["horizontalpodautoscalers", "the HorizontalPodAutoscaler"],
] as const;

/** An autoscaler would put back every replica that is handed over. */
export async function refuseIfAutoscaled(api: KubeApi, deployment: string): Promise<void> {
  for (const [resource, title] of KINDS) {
    for (const { metadata, spec } of await api.list<Autoscaler>(resource)) {
      const { kind = "Deployment", name } = spec?.scaleTargetRef ?? {};
      if (kind !== "Deployment" || name !== deployment) continue;
      throw new InputError(
        `${title} "${metadata.name}" still scales the Deployment "${deployment}": ` +
          `run kubectl delete ${resource} ${metadata.name} --namespace ${api.namespace}`,
      );
    }
  }
}
