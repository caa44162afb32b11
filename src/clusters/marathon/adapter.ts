import { MEGABYTE, readTextFile } from "../../config/parsing/text-file.js";
import type { ClusterAdapter } from "../backend.js";
import type { MarathonSettings } from "./backend.js";
import { MarathonCluster } from "./cluster.js";

export const adapter: ClusterAdapter<MarathonSettings> = {
  open: ({ values, owner, advertiseUrls }) =>
    new MarathonCluster({
      url: values["cluster.url"],
      mesosUrls: values["cluster.mesos-url"],
      token: values["cluster.token"],
      ca: values["cluster.ca-file"] && readTextFile(values["cluster.ca-file"], MEGABYTE),
      maxDeployments: values["cluster.max-deployments"],
      owner,
      advertiseUrls,
    }),
};
