import { parseHttpUrl, parseLargeNumber, parseText, parseToken, positive } from "../../config/parsing/values.js";
import type { SettingTable } from "../../config/settings/declaration.js";
import type { ClusterBackend } from "../backend.js";
import { ENTRYPOINT_OPTIONS } from "../entrypoint.js";
import { EXAMPLE_COMMAND } from "../starter.js";

const settings = {
  "cluster.url": { parse: parseHttpUrl, isAddress: true, help: "its address (else `NOMAD_ADDR`)" },
  "cluster.token": { parse: parseToken, help: "the ACL token (else `NOMAD_TOKEN`)" },
  "cluster.namespace": { parse: parseText, help: "the namespace of the workers (else `NOMAD_NAMESPACE`)" },
  "cluster.ca-file": {
    parse: parseText,
    isPath: true,
    help: "the PEM certificate that signs its own (else `NOMAD_CACERT`)",
  },
  "cluster.mhz-per-cpu": { parse: positive(parseLargeNumber), default: "1000", help: "how many MHz make one cpu" },
} as const satisfies SettingTable;

export type NomadSettings = typeof settings;

export const nomad: ClusterBackend<NomadSettings> = {
  title: "Nomad",
  settings,
  poolKeys: {
    template: "an existing job to clone, by its name or as `{ job, namespace, group, task }`",
    driver: "the task driver, by default `docker` with an image and `raw_exec` without",
    image: "a container image to run the command in",
    priority: "the priority of its workers' jobs, from 1 to 100. The default is the template's, or 50",
  },
  poolOptions: ENTRYPOINT_OPTIONS,
  holdsLeadership: true,
  starterLaunch: `# It runs under the raw_exec driver, so poolwright must be installed on the nodes.\n${EXAMPLE_COMMAND}`,
};
