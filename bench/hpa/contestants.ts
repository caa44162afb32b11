import { join } from "node:path";
import { KEDA_TUNED } from "../../simulator/peers/keda.js";
import type { KubeApi } from "../../src/clusters/kubernetes/api/api.js";
import { ROOT, writeFiles } from "../../test/support/files.js";
import { freePorts } from "../../test/support/ports.js";
import { endService, startService } from "../../test/support/service.js";
import { readJournal } from "./journal.js";
import { type LoadPool, STARTUP_S, workersThatFit } from "./loads.js";

export const CLI = join(ROOT, "dist/src/cli/main.js");
const IMAGE = "example.test/worker";

/** One run's namespace, virtual host and label on its nodes, which all have its name. */
export interface Lane {
  readonly name: string;
  readonly load: readonly LoadPool[];
  readonly api: KubeApi;
  readonly kubeconfig: string;
  readonly queuesUrl: string;
  readonly folder: string;
  readonly journal: string;
  command(pool: LoadPool): string[];
}

/** Sets a scaler to work on a lane, and gives what stops it. */
export type Contestant = (lane: Lane) => Promise<() => unknown>;

/** The default settings, and no hint of how long tasks take. */
export const poolwright: Contestant = async ({ name, load, kubeconfig, queuesUrl, folder, command }) => {
  const settings = [
    ...["cluster.type=kubernetes", `cluster.kubeconfig=${kubeconfig}`, `cluster.nodes=lane=${name}`],
    ...["queues.type=rabbitmq", `queues.url=${queuesUrl}`, `queues.vhost=${name}`, `server.port=${await freePorts()}`],
  ];
  writeFiles(folder, { "settings.properties": settings.join("\n") });
  for (const pool of load) {
    const fields = { image: IMAGE, command: command(pool), cpu: pool.cpu, memory: `${pool.memoryGb}GB` };
    writeFiles(folder, { [`pools/${pool.name}/worker.yml`]: JSON.stringify({ ...fields, startup: `${STARTUP_S}s` }) });
  }
  const daemon = startService(process.execPath, [CLI, "run", "--config", join(folder, "settings.properties")]);
  return () => endService(daemon);
};

/** What is tuned for all HPAs at once: a fast sync, no tolerance, scaling to zero, and a scheduler that packs. */
export const IN_THE_HPAS_FAVOUR = {
  apiFlags: ["--feature-gates=HPAScaleToZero=true"],
  controllerFlags: [
    `--horizontal-pod-autoscaler-sync-period=${KEDA_TUNED.syncMs}ms`,
    `--horizontal-pod-autoscaler-tolerance=${KEDA_TUNED.tolerance}`,
    ...["--kube-api-qps=500", "--kube-api-burst=500"],
  ],
  scheduler: {
    podMaxBackoffSeconds: 1,
    profiles: [
      {
        plugins: { score: { disabled: [{ name: "*" }], enabled: [{ name: "NodeResourcesFit" }] } },
        pluginConfig: [{ name: "NodeResourcesFit", args: { scoringStrategy: { type: "MostAllocated" } } }],
      },
    ],
  },
};

/** A Deployment and an HPA for each pool, with a pod for each task, no limit on a step and an hour's grace. */
export const hpa =
  (downWindowMs: number): Contestant =>
  async (lane) => {
    const { api, load } = lane;
    for (const pool of load) {
      const { name } = pool;
      const labels = { app: name };
      const resources = { requests: { cpu: `${pool.cpu}`, memory: `${pool.memoryGb}Gi` } };
      const containers = [{ name: "worker", image: IMAGE, command: lane.command(pool), resources }];
      const pod = { containers, nodeSelector: { lane: lane.name }, terminationGracePeriodSeconds: 3600 };
      const deployment = {
        replicas: 0,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: pod },
      };
      await api.send("POST", api.path("deployments"), { body: { metadata: { name }, spec: deployment } });
      const policies = [{ type: "Pods", value: 1000, periodSeconds: 1 }];
      const spec = {
        scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name },
        minReplicas: 0,
        maxReplicas: workersThatFit(pool),
        metrics: [
          { type: "External", external: { metric: { name }, target: { type: "AverageValue", averageValue: "1" } } },
        ],
        behavior: {
          scaleUp: { stabilizationWindowSeconds: 0, policies },
          scaleDown: { stabilizationWindowSeconds: downWindowMs / 1000, policies },
        },
      };
      await api.send("POST", api.path("horizontalpodautoscalers"), { body: { metadata: { name }, spec } });
    }
    return sheltersBusyPods(lane);
  };

/** Keeps each pod's deletion cost current, as a well-tuned worker would, so that idle pods go first. */
function sheltersBusyPods({ api, journal }: Lane): () => void {
  const published = new Map<string, string>();
  const timer = setInterval(() => {
    for (const [pod, cost] of new Map(
      readJournal(journal).map(({ pod, event }) => [pod, event === "begun" ? "1" : "0"]),
    )) {
      if (published.get(pod) === cost) continue;
      published.set(pod, cost);
      const annotations = { "controller.kubernetes.io/pod-deletion-cost": cost };
      api.patch(api.path("pods", pod), { metadata: { annotations } }).catch(() => {});
    }
  }, 500);
  return () => clearInterval(timer);
}
