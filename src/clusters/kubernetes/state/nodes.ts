import type { Resources } from "../../../model/resources.js";
import { conditionOf, type KubeNode, type Taint, type TextMap } from "../api/objects.js";
import { parseQuantity, resourcesOf } from "./resources.js";

/** Where node autoscalers and managed clusters name a node's group. */
const GROUP_LABELS = [
  "karpenter.sh/nodepool",
  "eks.amazonaws.com/nodegroup",
  "cloud.google.com/gke-nodepool",
  "kubernetes.azure.com/agentpool",
];
const CONTROL_PLANE_LABEL = "node-role.kubernetes.io/control-plane";

export interface NodeSummary {
  readonly name: string;
  readonly group: string | undefined;
  readonly isControlPlane: boolean;
  readonly labels: TextMap;
  readonly taints: readonly Taint[];
  readonly allocatable: Resources;
  readonly maxPods: number;
  /** Ready, and not cordoned. */
  readonly takesPods: boolean;
  /** Wall time at which the control plane gave up hearing from it. */
  readonly silentSinceMs: number | undefined;
}

export function summarizeNode(node: KubeNode): NodeSummary {
  const { metadata, spec, status } = node;
  const ready = conditionOf(node, "Ready");
  return {
    name: metadata.name,
    group: GROUP_LABELS.map((label) => metadata.labels?.[label]).find(Boolean),
    isControlPlane: metadata.labels?.[CONTROL_PLANE_LABEL] !== undefined,
    labels: metadata.labels ?? {},
    taints: spec?.taints ?? [],
    allocatable: resourcesOf(status?.allocatable),
    maxPods: parseQuantity(status?.allocatable?.pods),
    takesPods: ready?.status === "True" && !spec?.unschedulable && !metadata.deletionTimestamp,
    silentSinceMs: ready?.status === "Unknown" ? Date.parse(ready.lastTransitionTime ?? "") || 0 : undefined,
  };
}
