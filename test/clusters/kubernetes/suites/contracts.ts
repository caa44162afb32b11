import { onTestFinished } from "vitest";
import { openLeadership } from "../../../../src/clusters/kubernetes/leadership/leadership.js";
import { clusterContract, realWorkers } from "../../../contracts/cluster.js";
import { leaseContract } from "../../../contracts/lease.js";
import { storeContract } from "../../../contracts/store.js";
import { IMAGE, openSite, type Site } from "../support.js";

function leadershipAt({ connection }: Site) {
  const leadership = openLeadership(connection, "poolwright");
  onTestFinished(() => leadership.close());
  return leadership;
}

export function contractSuite() {
  clusterContract("Kubernetes", { signals: true, finalPills: true, shared: true }, async () => {
    const { open } = await openSite();
    const stranger = () => open({ owner: "Another team's" });
    return { cluster: open(), ...realWorkers({ image: IMAGE }), reopen: open, stranger };
  });

  leaseContract("a Kubernetes Lease", async () => {
    const site = await openSite([]);
    return () => leadershipAt(site).lease;
  });

  storeContract("a ConfigMap", async () => {
    const site = await openSite([]);
    const damage = (text: string) =>
      site.api.patch(site.api.path("configmaps", "poolwright-state"), { binaryData: { "state.json.gz": btoa(text) } });
    return { open: () => leadershipAt(site).store, damage };
  });
}
