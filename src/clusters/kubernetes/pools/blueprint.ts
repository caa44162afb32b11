import { InputError } from "../../../model/problems.js";
import { NO_RESOURCES } from "../../../model/resources.js";
import type { PoolSpec, Template } from "../../../ports/pool-spec.js";
import { replacesEntrypoint } from "../../entrypoint.js";
import type { KubeApi } from "../api/api.js";
import type { Container, Deployment, PodSpec, TextMap } from "../api/objects.js";
import type { PoolOptions } from "../backend.js";
import { digestOf } from "../marks.js";
import { selects } from "../state/placement.js";
import { TEMPLATE_HASH } from "../state/pods.js";
import { requirementsOf } from "../state/resources.js";

export const DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container";

/** What all workers of a pool have in common. */
export interface Blueprint {
  readonly labels: TextMap;
  readonly annotations: TextMap;
  readonly worker: Container;
  readonly spec: Omit<PodSpec, "containers">;
  /** A digest of the Deployment's template. */
  readonly revision?: string;
}

/** Kubernetes replaces `$(NAME)` in commands and variables, and `$$` is its dollar sign. */
export const literal = (text: string): string => text.replaceAll("$", () => "$$");

export const optionsOf = (pool: PoolSpec): PoolOptions => pool.clusterOptions ?? {};

/** Throws an `InputError` for a pool that cannot run as it is written. */
export async function readBlueprint(api: KubeApi, pool: PoolSpec): Promise<Blueprint> {
  const { template, image, command, shape = NO_RESOURCES } = pool;
  if (template) return fromDeployment(await readDeployment(api, template), template);
  if (!image) throw new InputError("Kubernetes needs an image to run the command in, or a template");
  const program = { [replacesEntrypoint(pool) ? "command" : "args"]: command?.map(literal) };
  const worker = { name: "worker", image, ...program, resources: requirementsOf(shape) };
  // Nodes with GPUs are usually tainted to keep other pods off.
  const tolerations = shape.gpu > 0 ? [{ key: "nvidia.com/gpu", operator: "Exists", effect: "NoSchedule" }] : undefined;
  return { labels: {}, annotations: {}, worker, spec: { automountServiceAccountToken: false, tolerations } };
}

export async function readDeployment(api: KubeApi, { job, namespace = api.namespace }: Template): Promise<Deployment> {
  if (namespace !== api.namespace) {
    throw new InputError(`its template must be in cluster.namespace, "${api.namespace}", and not in "${namespace}"`);
  }
  const deployment = await api.find<Deployment>(api.path("deployments", job));
  if (!deployment) throw new InputError(`there is no Deployment "${job}" in the namespace "${namespace}"`);
  return deployment;
}

export function fromDeployment({ spec: { template } }: Deployment, { job, task }: Template): Blueprint {
  const { labels: { [TEMPLATE_HASH]: _, ...labels } = {}, annotations = {} } = template.metadata ?? {};
  const { containers, initContainers = [], nodeName, ...spec } = template.spec;
  if (nodeName) throw new InputError(`the Deployment "${job}" sets nodeName: use a nodeSelector`);
  const wanted = task ?? annotations[DEFAULT_CONTAINER];
  const worker = containers.find(({ name }) => name === (wanted ?? name));
  if (!worker) {
    const names = containers.map(({ name }) => name).join(", ");
    throw new InputError(`the Deployment "${job}" has no container "${wanted}", only ${names}`);
  }
  // As native sidecars they get no SIGTERM while the worker finishes its task, and they end when it does.
  const sidecars = containers.filter((one) => one !== worker).map((one) => ({ ...one, restartPolicy: "Always" }));
  const withSidecars = { ...spec, initContainers: [...initContainers, ...sidecars] };
  return { labels, annotations, worker, spec: withSidecars, revision: digestOf(template) };
}

/** A port of the node, or anti-affinity to its own kind, keeps a second worker off a node. */
export function isOnePerNode({ labels, worker, spec }: Blueprint): boolean {
  const repelled = spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  return (
    repelled.some(({ labelSelector }) => selects(labelSelector, labels)) ||
    [worker, ...(spec.initContainers ?? [])].some(({ ports }) =>
      ports?.some(({ hostPort }) => hostPort || spec.hostNetwork),
    )
  );
}
