import type { Resources } from "../../../model/resources.js";
import type { ClusterWorker } from "../../../ports/cluster.js";
import { indexFrom } from "../../worker-index.js";
import { conditionOf, type Metadata, type Pod } from "../api/objects.js";
import { ANNOTATIONS, LABELS, type Owner } from "../marks.js";
import { type Blockage, blockageOf } from "./blocked.js";
import { isFinished, type Progress, progressOf } from "./phase.js";
import { effectiveRequests } from "./resources.js";

export const TEMPLATE_HASH = "pod-template-hash";
/** A pod whose grace period ends this soon is as good as killed. */
const ENDS_SOON_MS = 30_000;

/** What a worker's pod says of its life. */
export interface Life extends Progress {
  readonly boundTo: string | undefined;
  /** Wall times of its SIGTERM, and of the SIGKILL that the kubelet sends when the grace period ends. */
  readonly deletion: { readonly atMs: number; readonly deadlineMs: number } | undefined;
  readonly preempted: boolean;
}

/** All that is kept of a pod, which is a small part of it. */
export interface PodSummary {
  readonly uid: string;
  readonly name: string;
  /** Where it holds room, or has been promised room. */
  readonly node: string | undefined;
  readonly requests: Resources;
  /** A DaemonSet's or a static pod, which every node of its group has. */
  readonly isOverhead?: boolean | undefined;
  readonly blockage?: Blockage | undefined;
  /** Set on our workers. */
  readonly mark?: Pick<ClusterWorker, "id" | "pool" | "node" | "revision" | "index"> & {
    readonly format: string | undefined;
    readonly fetchesPill: boolean;
  };
  /** Set on the pods of a Deployment in our namespace, which a pool may have adopted. */
  readonly deployment?: string | undefined;
  /** Set on both of those. */
  readonly life?: Life | undefined;
  /** Set on our placeholders: the pool that one stands for. */
  readonly placeholderOf?: string | undefined;
}

export function summarizePod(pod: Pod, owner: Owner, namespace: string): PodSummary | undefined {
  const { metadata, spec, status } = pod;
  const { uid, name, labels = {}, annotations = {} } = metadata;
  const node = isFinished(pod) ? undefined : (spec.nodeName ?? status?.nominatedNodeName);
  const common = { uid, name, node, requests: effectiveRequests(pod) };
  const id = owner.workerIdOf(metadata);
  if (id) {
    const mark = {
      id,
      pool: annotations[ANNOTATIONS.pool] ?? "",
      node: spec.nodeName ?? annotations[ANNOTATIONS.node] ?? "",
      revision: annotations[ANNOTATIONS.revision] ?? "",
      index: indexFrom(annotations[ANNOTATIONS.index]),
      format: annotations[ANNOTATIONS.format],
      fetchesPill: annotations[ANNOTATIONS.pill] === "fetch",
    };
    return { ...common, mark, life: lifeOf(pod, annotations[ANNOTATIONS.container]) };
  }
  if (labels[LABELS.placeholder] && owner.owns(metadata)) {
    return { ...common, node: spec.nodeName, placeholderOf: annotations[ANNOTATIONS.pool] ?? "" };
  }
  const deployment = metadata.namespace === namespace ? deploymentOf(metadata) : undefined;
  if (isFinished(pod) && !deployment) return undefined;
  const life = deployment && spec.nodeName ? lifeOf(pod, undefined) : undefined;
  const isOverhead = metadata.ownerReferences?.some(({ kind }) => kind === "DaemonSet" || kind === "Node");
  return {
    ...common,
    deployment,
    life,
    isOverhead,
    blockage: node ? undefined : blockageOf(pod, deploymentOf(metadata)),
  };
}

export function lifeOf(pod: Pod, container: string | undefined): Life {
  const { deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata;
  const deadlineMs = Date.parse(deletionTimestamp ?? "");
  return {
    ...progressOf(pod, container),
    boundTo: pod.spec.nodeName,
    deletion: deletionTimestamp ? { atMs: deadlineMs - deletionGracePeriodSeconds * 1000, deadlineMs } : undefined,
    preempted: conditionOf(pod, "DisruptionTarget")?.reason === "PreemptionByScheduler",
  };
}

/** A terminating pod cannot be killed: the kubelet waits out the first grace period. Gives what is left of a long one. */
export function unkillableForMs({ phase, deletion }: Life): number | undefined {
  const leftMs = phase === "running" && deletion ? deletion.deadlineMs - Date.now() : 0;
  return leftMs > ENDS_SOON_MS ? leftMs : undefined;
}

/** A Deployment names its ReplicaSets after itself and their template's hash. */
export function deploymentOf({ ownerReferences, labels }: Metadata): string | undefined {
  const set = ownerReferences?.find(({ kind, controller }) => controller && kind === "ReplicaSet")?.name;
  const suffix = `-${labels?.[TEMPLATE_HASH]}`;
  return set?.endsWith(suffix) ? set.slice(0, -suffix.length) : undefined;
}
