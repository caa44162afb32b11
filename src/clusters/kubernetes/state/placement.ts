import { hasLabels } from "../../../model/snapshot.js";
import type { LabelSelector, NodeTerm, PodSpec, Requirement, Taint, TextMap, Toleration } from "../api/objects.js";
import type { NodeSummary } from "./nodes.js";

/** What a pod asks of a node besides room. */
export type Placement = Pick<PodSpec, "nodeSelector" | "affinity" | "tolerations">;

export const placementOf = ({ nodeSelector, affinity, tolerations }: Placement): Placement => ({
  nodeSelector,
  affinity: affinity?.nodeAffinity && { nodeAffinity: affinity.nodeAffinity },
  tolerations,
});

export function requiredTerms({ affinity }: Placement): readonly NodeTerm[] | undefined {
  return affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
}

/** An empty term matches no node. */
export function isEmptyTerm({ matchExpressions = [], matchFields = [] }: NodeTerm): boolean {
  return matchExpressions.length + matchFields.length === 0;
}

function meets(labels: TextMap, { key, operator, values = [] }: Requirement): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  if (value === undefined) return operator === "NotIn" || operator === "DoesNotExist";
  if (operator === "In" || operator === "NotIn") return values.includes(value) === (operator === "In");
  if (operator === "Gt") return Number(value) > Number(values[0]);
  if (operator === "Lt") return Number(value) < Number(values[0]);
  return operator === "Exists";
}

export function selects(selector: LabelSelector | undefined, labels: TextMap): boolean {
  if (!selector) return false;
  const { matchLabels = {}, matchExpressions = [] } = selector;
  return hasLabels(labels, matchLabels) && matchExpressions.every((requirement) => meets(labels, requirement));
}

function matches(term: NodeTerm, { name, labels }: NodeSummary): boolean {
  const isNamed = selects({ matchExpressions: term.matchFields }, { "metadata.name": name });
  return !isEmptyTerm(term) && isNamed && selects(term, labels);
}

function tolerates({ key, operator, value = "", effect }: Toleration, taint: Taint): boolean {
  if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
  return operator === "Exists" || value === (taint.value ?? "");
}

function admits(node: NodeSummary, placement: Placement): boolean {
  const { nodeSelector = {}, tolerations = [] } = placement;
  return (
    hasLabels(node.labels, nodeSelector) &&
    (requiredTerms(placement)?.some((term) => matches(term, node)) ?? true) &&
    node.taints.every((taint) => taint.effect === "PreferNoSchedule" || tolerations.some((t) => tolerates(t, taint)))
  );
}

/** The nodes that a pod may use; `undefined` if that is every node that takes pods. */
export function allowedNodes(placement: Placement, nodes: readonly NodeSummary[]): string[] | undefined {
  const isLimited = nodes.some((node) => node.takesPods && !admits(node, placement));
  return isLimited ? nodes.filter((node) => admits(node, placement)).map(({ name }) => name) : undefined;
}
