import { parseHttpUrl, parseName, parseText, parseTimeout, wholeNumber } from "../../config/parsing/values.js";
import type { SettingTable, ValuesOf } from "../../config/settings/declaration.js";
import type { ClusterBackend } from "../backend.js";
import { ENTRYPOINT_OPTIONS } from "../entrypoint.js";
import { EXAMPLE_COMMAND } from "../starter.js";

const settings = {
  "cluster.kubeconfig": {
    parse: parseText,
    isPath: true,
    isAddress: true,
    help: "the kubeconfig (else `KUBECONFIG`, `~/.kube/config` or the pod's own account)",
  },
  "cluster.context": { parse: parseText, help: "the kubeconfig's context (else its current one)" },
  "cluster.url": { parse: parseHttpUrl, isAddress: true, help: "the API server's address (else the context's)" },
  "cluster.namespace": { parse: parseText, help: "the namespace of the workers (else the context's or the pod's)" },
  "cluster.placeholders.max": {
    parse: wholeNumber(0, 1000),
    default: "0",
    help: "the most pending pods that stand for workers without room, to prompt a node autoscaler",
  },
  "cluster.placeholders.image": {
    parse: parseText,
    default: "registry.k8s.io/pause:3.10",
    help: "the image of those pods",
  },
  "cluster.placeholders.priority-class": { parse: parseText, help: "their PriorityClass" },
} as const satisfies SettingTable;

const poolOptions = {
  ...ENTRYPOINT_OPTIONS,
  priorityClass: { parse: parseName, help: "the workers' PriorityClass" },
  evictionGrace: {
    parse: parseTimeout,
    help: "how long a worker may go on once it is evicted or preempted, by default `tasks.max-duration`",
  },
} as const satisfies SettingTable;

export type KubernetesSettings = typeof settings;
export type PoolOptions = Partial<ValuesOf<typeof poolOptions>>;

export const kubernetes: ClusterBackend<KubernetesSettings> = {
  title: "Kubernetes",
  settings,
  poolKeys: {
    template: "a Deployment whose pods to clone, by its name or as `{ job, task }`, where `task` names a container",
    image: "the container image, whose own entry point runs if there is no command",
  },
  poolOptions,
  holdsLeadership: true,
  starterLaunch: `# An image with poolwright on its PATH, such as the one that its Dockerfile builds.\nimage: poolwright\n${EXAMPLE_COMMAND}`,
};
