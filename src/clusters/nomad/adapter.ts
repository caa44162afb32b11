import type { ClusterAdapter, ClusterContext } from "../backend.js";
import { Release } from "../release.js";
import { describeAdoption } from "./adoption/adoption.js";
import { nomadReleaser } from "./adoption/release.js";
import { nomadConnection } from "./api/connection.js";
import type { NomadSettings } from "./backend.js";
import { NomadCluster, type NomadOptions } from "./cluster.js";
import { NomadLease } from "./leadership/lease.js";
import { NomadStore } from "./leadership/store.js";

function optionsOf({ values, owner, maxDurationMs, advertiseUrls }: ClusterContext<NomadSettings>): NomadOptions {
  const connection = nomadConnection(process.env, {
    url: values["cluster.url"],
    token: values["cluster.token"],
    namespace: values["cluster.namespace"],
    caFile: values["cluster.ca-file"],
  });
  return { connection, owner, mhzPerCpu: values["cluster.mhz-per-cpu"], maxDurationMs, advertiseUrls };
}

export const adapter: ClusterAdapter<NomadSettings> = {
  open: (context) => new NomadCluster(optionsOf(context)),
  openLeadership(context) {
    const options = { ...optionsOf(context), stateDir: context.stateDir };
    const [lease, store] = [new NomadLease(options), new NomadStore(options)];
    const close = async (): Promise<void> => {
      await lease.release();
      lease.close();
      store.close();
    };
    return { lease, store, check: () => store.check(), close };
  },
  describeAdoption: (context, wanted) => describeAdoption(optionsOf(context).connection, wanted),
  openRelease: (context, request) => new Release(nomadReleaser(optionsOf(context)), request),
};
