import type { Resources } from "../../../model/resources.js";
import type { BlockedJob } from "../../../ports/cluster.js";
import { conditionOf, type Pod } from "../api/objects.js";
import { LABELS } from "../marks.js";
import type { NodeSummary } from "./nodes.js";
import { allowedNodes, type Placement, placementOf } from "./placement.js";

/** A pod that the scheduler cannot place for lack of room. */
export interface Blockage {
  /** Its controller, or itself. */
  readonly job: string;
  readonly placement: Placement;
  readonly priority: number;
  readonly isService: boolean;
}

export function blockageOf(pod: Pod, deployment: string | undefined): Blockage | undefined {
  const { metadata, spec } = pod;
  const { reason, message = "" } = conditionOf(pod, "PodScheduled") ?? {};
  const lacksRoom = reason === "Unschedulable" && /Insufficient (cpu|memory|nvidia)/.test(message);
  if (!lacksRoom || metadata.deletionTimestamp || metadata.labels?.[LABELS.placeholder]) return undefined;
  const controller = metadata.ownerReferences?.find((reference) => reference.controller)?.name;
  return {
    job: `${metadata.namespace}/${deployment ?? controller ?? metadata.name}`,
    placement: placementOf(spec),
    priority: spec.priority ?? 0,
    isService: spec.restartPolicy === "Always",
  };
}

/** Pods of one controller are one job, unless they differ in size or place, as a DaemonSet's do. */
export function blockedJobs(
  pending: readonly { readonly name: string; readonly blockage?: Blockage | undefined; readonly requests: Resources }[],
  nodes: readonly NodeSummary[],
): BlockedJob[] {
  const jobs = new Map<string, BlockedJob>();
  const names = new Set<string>();
  for (const { name: pod, blockage, requests: shape } of pending) {
    if (!blockage) continue;
    const { job, placement, priority, isService } = blockage;
    const kind = JSON.stringify([blockage, shape]);
    const name = names.has(job) ? `${job}/${pod}` : job;
    const like = jobs.get(kind) ?? {
      name,
      shape,
      priority,
      isService,
      allowedNodes: allowedNodes(placement, nodes),
      count: 0,
    };
    jobs.set(kind, { ...like, count: like.count + 1 });
    names.add(job);
  }
  return [...jobs.values()];
}
