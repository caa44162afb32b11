import type { SettingTable } from "../../config/settings/declaration.js";
import type { ClusterBackend } from "../backend.js";
import { EXAMPLE_COMMAND } from "../starter.js";
import { parseLocalNodes } from "./nodes.js";

const settings = {
  "cluster.local-nodes": {
    parse: parseLocalNodes,
    help: "the nodes, as in `n1 cpu=4 memory=8GB; n2 cpu=2 memory=4GB disk=ssd`. Unset, this machine is one node",
  },
} as const satisfies SettingTable;

export type LocalSettings = typeof settings;

export const local: ClusterBackend<LocalSettings> = {
  title: "the local cluster",
  settings,
  poolKeys: {},
  runsOnThisMachine: true,
  starterLaunch: EXAMPLE_COMMAND,
};
