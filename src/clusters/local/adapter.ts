import type { ClusterAdapter } from "../backend.js";
import type { LocalSettings } from "./backend.js";
import { LocalCluster } from "./cluster.js";

export const adapter: ClusterAdapter<LocalSettings> = {
  open: ({ values, stateDir, readOnly, isTemporary }) =>
    new LocalCluster({ nodes: values["cluster.local-nodes"], stateDir: isTemporary ? undefined : stateDir, readOnly }),
};
