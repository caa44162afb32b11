import type { ClusterAdapter, ClusterContext } from "../backend.js";
import { Release } from "../release.js";
import { describeAdoption } from "./adoption/adoption.js";
import { kubernetesReleaser } from "./adoption/release.js";
import { KubeApi } from "./api/api.js";
import { findConnection } from "./api/kubeconfig.js";
import type { KubernetesSettings } from "./backend.js";
import { KubernetesCluster, type KubernetesOptions } from "./cluster.js";
import { openLeadership } from "./leadership/leadership.js";

function optionsOf(context: ClusterContext<KubernetesSettings>): KubernetesOptions {
  const { values, owner, maxDurationMs, advertiseUrls, isTemporary } = context;
  const choice = {
    kubeconfig: values["cluster.kubeconfig"],
    context: values["cluster.context"],
    namespace: values["cluster.namespace"],
    url: values["cluster.url"],
  };
  const placeholders = {
    max: values["cluster.placeholders.max"],
    image: values["cluster.placeholders.image"],
    priorityClass: values["cluster.placeholders.priority-class"],
  };
  return {
    connection: findConnection(choice, process.env),
    owner,
    maxDurationMs,
    advertiseUrls,
    placeholders,
    isTemporary,
  };
}

export const adapter: ClusterAdapter<KubernetesSettings> = {
  open: (context) => new KubernetesCluster(optionsOf(context)),
  openLeadership: (context) => openLeadership(optionsOf(context).connection, context.owner),
  describeAdoption(context, wanted) {
    const api = new KubeApi(optionsOf(context).connection);
    return describeAdoption(api, wanted).finally(() => api.close());
  },
  openRelease: (context, request) => new Release(kubernetesReleaser(optionsOf(context)), request),
};
