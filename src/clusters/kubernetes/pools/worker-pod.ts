import type { Launch } from "../../../ports/cluster.js";
import type { PoolSpec } from "../../../ports/pool-spec.js";
import type { OwnerReference, PodSpec, TextMap } from "../api/objects.js";
import { ANNOTATIONS, LABELS, MARK_FORMAT, type Owner, slugOf } from "../marks.js";
import { graceSeconds } from "../state/phase.js";
import { isEmptyTerm, requiredTerms } from "../state/placement.js";
import { type Blueprint, DEFAULT_CONTAINER, literal, optionsOf } from "./blueprint.js";

/** Keeps a pod from the scheduler until its Secret exists. */
export const SECRET_GATE = "poolwright/secret";

/** Node autoscalers would otherwise end a long task in order to empty a node. */
const DO_NOT_DISRUPT = {
  "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
  "karpenter.sh/do-not-disrupt": "true",
};

export interface PodContext {
  readonly owner: Owner;
  readonly maxDurationMs: number;
  /** Unset in a dry run and a trial. */
  readonly controller?: OwnerReference | undefined;
}

export const fetchesPill = ({ env }: PoolSpec): boolean => env.POOLWRIGHT_PILL === "fetch";

/** The worker's credential and all of its pool's `env`, with their keys in the worker's Secret. */
function secretKeys({ env, pool }: Launch): Map<string, string> {
  const names = Object.keys(env).filter((name) => name === "POOLWRIGHT_TOKEN" || Object.hasOwn(pool.env, name));
  return new Map(names.map((name) => [name, /^\w+$/.test(name) ? name : slugOf(name)]));
}

export function secretData(launch: Launch): TextMap {
  return Object.fromEntries(Array.from(secretKeys(launch), ([name, key]) => [key, launch.env[name] ?? ""]));
}

/** A pod that the scheduler may place on one node only, and that nothing restarts or replaces. */
export function workerPod({ labels, annotations, worker, spec }: Blueprint, launch: Launch, context: PodContext) {
  const { id, pool, node, revision, index } = launch;
  const { owner, maxDurationMs, controller } = context;
  const { priorityClass, evictionGrace = maxDurationMs } = optionsOf(pool);
  const name = owner.nameOf(id);
  const keys = secretKeys(launch);
  const ours = Object.entries(launch.env).map(([variable, value]) => {
    const key = keys.get(variable);
    return { name: variable, ...(key ? { valueFrom: { secretKeyRef: { name, key } } } : { value: literal(value) }) };
  });
  // Ours come first, so that the template's can refer to them.
  const env = [...ours, ...(worker.env ?? []).filter((variable) => !Object.hasOwn(launch.env, variable.name))];
  return {
    metadata: {
      name,
      labels: { ...labels, ...owner.labels, [LABELS.pool]: slugOf(pool.name) },
      annotations: {
        ...DO_NOT_DISRUPT,
        ...annotations,
        [DEFAULT_CONTAINER]: worker.name,
        [ANNOTATIONS.format]: MARK_FORMAT,
        [ANNOTATIONS.worker]: id,
        [ANNOTATIONS.pool]: pool.name,
        [ANNOTATIONS.node]: node,
        [ANNOTATIONS.revision]: revision,
        [ANNOTATIONS.container]: worker.name,
        ...(index !== undefined && { [ANNOTATIONS.index]: `${index}` }),
        ...(fetchesPill(pool) && { [ANNOTATIONS.pill]: "fetch" }),
      },
      ownerReferences: controller && [controller],
    },
    spec: {
      ...spec,
      containers: [{ ...worker, env, terminationMessagePolicy: "FallbackToLogsOnError" }],
      restartPolicy: "Never",
      terminationGracePeriodSeconds: graceSeconds(evictionGrace),
      priorityClassName: priorityClass ?? spec.priorityClassName,
      affinity: pinned(spec, node),
      schedulingGates: [...(spec.schedulingGates ?? []), ...(keys.size > 0 ? [{ name: SECRET_GATE }] : [])],
    },
  };
}

/** Not `nodeName`, which would pass over the scheduler's checks. Terms are alternatives, so each gets the pin. */
function pinned(spec: Pick<PodSpec, "affinity">, node: string): PodSpec["affinity"] {
  const pin = { key: "metadata.name", operator: "In", values: [node] };
  const nodeSelectorTerms = requiredTerms(spec)?.map((term) =>
    isEmptyTerm(term) ? term : { ...term, matchFields: [...(term.matchFields ?? []), pin] },
  ) ?? [{ matchFields: [pin] }];
  const required = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
  return { ...spec.affinity, nodeAffinity: { ...spec.affinity?.nodeAffinity, ...required } };
}
