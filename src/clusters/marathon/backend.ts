import { listOf, parseHttpUrl, parseText, parseToken, wholeNumber } from "../../config/parsing/values.js";
import type { SettingTable } from "../../config/settings/declaration.js";
import type { ClusterBackend } from "../backend.js";
import { ENTRYPOINT_OPTIONS } from "../entrypoint.js";
import { EXAMPLE_COMMAND } from "../starter.js";

const settings = {
  "cluster.url": {
    parse: parseHttpUrl,
    isAddress: true,
    isRequired: true,
    help: "its address, with user and password for Basic authentication",
  },
  "cluster.mesos-url": {
    parse: listOf(parseHttpUrl),
    isAddress: true,
    isRequired: true,
    help: "the Mesos masters, separated by commas, with user and password for Basic authentication",
  },
  "cluster.token": { parse: parseToken, help: "a DC/OS token" },
  "cluster.ca-file": { parse: parseText, isPath: true, help: "the PEM certificate that signs its own and Mesos's" },
  "cluster.max-deployments": {
    parse: wholeNumber(1),
    default: "50",
    help: "the most deployments that may be under way",
  },
} as const satisfies SettingTable;

export type MarathonSettings = typeof settings;

export const marathon: ClusterBackend<MarathonSettings> = {
  title: "Marathon",
  settings,
  poolKeys: {
    driver: "the containerizer of an image, `docker` or `mesos`",
    image: "a container image to run the command in",
  },
  poolOptions: ENTRYPOINT_OPTIONS,
  starterLaunch: `# It runs directly on the Mesos agents, so poolwright must be installed there.\n${EXAMPLE_COMMAND}`,
};
