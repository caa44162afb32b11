import { randomUUID } from "node:crypto";
import { onTestFinished } from "vitest";
import { KubeApi } from "../../../src/clusters/kubernetes/api/api.js";
import { KubernetesCluster } from "../../../src/clusters/kubernetes/cluster.js";
import type { PoolSpec } from "../../../src/ports/pool-spec.js";
import { poolSpec } from "../../contracts/pool-spec.js";
import type { ControlPlane } from "../../support/kubernetes/control-plane.js";
import type { StandInNode } from "../../support/kubernetes/stand-in-nodes.js";
import type { RabbitMq } from "../../support/rabbitmq.js";
import { waitFor } from "../../support/wait.js";

/** Started once, by real.test.ts, which runs the suites of this folder one test at a time. */
export const services = {} as { plane: ControlPlane; rabbitmq: RabbitMq };

export const IMAGE = "example.test/worker:1";

export const imagePool = (name: string, fields: Partial<PoolSpec> = {}) =>
  poolSpec(name, { image: IMAGE, command: undefined, ...fields });

export const templatePool = (job: string, template = {}) =>
  imagePool(job, { image: undefined, shape: undefined, template: { job, ...template } });
export const factsOf = async (cluster, pool) => (await cluster.read([pool])).pools.get(pool.name);
export const messages = (problems) => problems.map(({ severity, message }) => `${severity}: ${message}`);

export const container = (name: string, cpu: number | string, fields: object = {}) => ({
  ...{ name, image: IMAGE, resources: { requests: { cpu: `${cpu}`, memory: "64Mi" } } },
  ...fields,
});

/** A namespace and nodes of the current test's own. */
export async function openSite(nodes: StandInNode[] = [{ name: "a" }], namespaceLabels = {}) {
  const { plane } = services;
  const namespace = `test-${randomUUID().slice(0, 8)}`;
  const connection = plane.connection(namespace);
  const api = new KubeApi(connection);
  const kubeconfig = plane.writeKubeconfig(namespace);
  const names: string[] = [];
  const addNode = (node: StandInNode) => names.push(node.name) && plane.nodes.add(node);
  onTestFinished(async () => {
    await api.send("DELETE", api.path("deployments"), { query: { propagationPolicy: "Orphan" } });
    await api.send("DELETE", `/apis/apps/v1/namespaces/${namespace}/replicasets`);
    await api.send("DELETE", api.path("pods"), { body: { gracePeriodSeconds: 0 } });
    for (const name of names) await plane.nodes.remove(name);
    await api.send("DELETE", `/api/v1/namespaces/${namespace}`);
    api.close();
  });
  await Promise.all([plane.addNamespace(namespace, namespaceLabels), ...nodes.map(addNode)]);

  function open(options = {}) {
    const cluster = new KubernetesCluster({ connection, owner: "poolwright", maxDurationMs: 3_600_000, ...options });
    onTestFinished(() => cluster.close());
    return cluster;
  }
  const pods = async (labelSelector = "") =>
    (await api.send<{ items }>("GET", api.path("pods"), { query: { labelSelector } })).items;
  const create = (resource: string, name: string, spec: object) =>
    api.send("POST", `/api/v1/namespaces/${namespace}/${resource}`, { body: { metadata: { name }, spec } });

  /** Resolves once the API server enforces it, which takes its controller's first count. */
  async function addQuota(name: string, hard: Record<string, string>) {
    await create("resourcequotas", name, { hard });
    const path = `/api/v1/namespaces/${namespace}/resourcequotas/${name}`;
    await waitFor("the quota's figures", async () => (await api.find<{ status }>(path)).status.used);
  }

  return {
    ...{ namespace, connection, api, kubeconfig, addNode, addQuota, open, pods, create },
    settings: { "cluster.type": "kubernetes", "cluster.kubeconfig": kubeconfig, "scaling.interval": "300ms" },
    workerPods: () => pods("poolwright/pool"),
    placeholders: () => pods("poolwright/placeholder"),
    kubectl: (...args: string[]) => plane.kubectl(args, kubeconfig),
    deploy(name: string, replicas: number, spec: object) {
      const labels = { app: name };
      const deployment = { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } };
      return api.send("POST", api.path("deployments"), { body: { metadata: { name }, spec: deployment } });
    },
    /** Starts one worker through an adapter, and waits until it is in `phase`. */
    async launch(cluster: KubernetesCluster, pool: PoolSpec, { node = "a", phase = "running", env = {} } = {}) {
      const id = `w-${randomUUID().slice(0, 8)}`;
      const seen = async () => (await cluster.read([pool])).workers.find((worker) => worker.id === id);
      await cluster.start({
        id,
        pool,
        node,
        shape: pool.shape,
        revision: "r",
        index: 3,
        env: { ...pool.env, ...env, POOLWRIGHT_WORKER_ID: id },
      });
      await waitFor(`${id} to be ${phase}`, async () => (await seen()).phase === phase);
      return { id, name: `poolwright-${id}`, seen };
    },
  };
}

export type Site = Awaited<ReturnType<typeof openSite>>;
