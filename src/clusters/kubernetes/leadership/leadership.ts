import type { Leadership } from "../../../ports/leadership.js";
import { KubeApi } from "../api/api.js";
import type { Connection } from "../api/kubeconfig.js";
import { Owner } from "../marks.js";
import { missingRightsTo } from "../rights.js";
import { KubernetesLease } from "./lease.js";
import { KubernetesStore } from "./store.js";

export function openLeadership(connection: Connection, ownerName: string): Leadership {
  const api = new KubeApi(connection);
  const owner = new Owner(ownerName, api.namespace);
  const lease = new KubernetesLease(api, owner);
  const verbs = ["get", "update"];
  const toLead = { verbs, resource: "leases.coordination.k8s.io", name: owner.nameOf("leader"), purpose: "to lead" };
  const toStore = { verbs, resource: "configmaps", name: owner.nameOf("state"), purpose: "to keep the scaler's state" };
  return {
    lease,
    store: new KubernetesStore(api, owner),
    check: async () => [
      ...(await missingRightsTo(api, "leases", toLead)),
      ...(await missingRightsTo(api, "configmaps", toStore)),
    ],
    close: () => lease.release().finally(() => api.close()),
  };
}
