import type { SettingTable } from "../config/settings/declaration.js";
import type { ClusterAdapter, ClusterBackend } from "./backend.js";
import { kubernetes } from "./kubernetes/backend.js";
import { local } from "./local/backend.js";
import { marathon } from "./marathon/backend.js";
import { nomad } from "./nomad/backend.js";

export interface RegisteredCluster extends ClusterBackend {
  loadAdapter(): Promise<ClusterAdapter>;
}

function registered<Table extends SettingTable>(
  backend: ClusterBackend<Table>,
  load: () => Promise<{ adapter: ClusterAdapter<Table> }>,
): RegisteredCluster {
  // An adapter only ever gets the values of its own back end's table.
  return { ...backend, loadAdapter: async () => (await load()).adapter as ClusterAdapter };
}

/** By `cluster.type`. */
export const CLUSTERS = {
  local: registered(local, () => import("./local/adapter.js")),
  nomad: registered(nomad, () => import("./nomad/adapter.js")),
  marathon: registered(marathon, () => import("./marathon/adapter.js")),
  kubernetes: registered(kubernetes, () => import("./kubernetes/adapter.js")),
};

export type ClusterType = keyof typeof CLUSTERS;

export const CLUSTER_TYPES = Object.keys(CLUSTERS) as ClusterType[];
export const DEFAULT_CLUSTER_TYPE: ClusterType = "local";
