import type { Phase } from "../../../ports/cluster.js";
import { type ContainerStatus, conditionOf, type Pod } from "../api/objects.js";
import { ANNOTATIONS } from "../marks.js";

/** The grace period of a kill. With 0 the pod would vanish while its process still held the room. */
export const KILL_GRACE_S = 1;

/** The grace period of a pill, which must be told from a kill's. */
export const graceSeconds = (ms: number): number => Math.max(KILL_GRACE_S + 1, Math.ceil(ms / 1000));

/** The kubelet would try these again for ever. */
const CANNOT_START = /^(ErrImage|ImagePullBackOff|InvalidImageName|CreateContainer)/;
/** The kubelet's own limit on pulls, which many starts at once reach. */
const PASSES_BY_ITSELF = /pull QPS exceeded/;
/** The node ended or turned away the pod for reasons of its own. */
const NODES_FAULT = /^(OutOf|Terminated$|NodeShutdown$|NodeLost$|NodeAffinity$|Preempting$)/;

export interface Progress {
  readonly phase: Phase;
  readonly detail?: string | undefined;
}

const joined = (...parts: (string | undefined)[]): string => parts.flatMap((part) => part?.trim() || []).join(": ");

export const isFinished = ({ status }: Pod): boolean => status?.phase === "Succeeded" || status?.phase === "Failed";

/** How far a pod has come, judged by its worker's container: a sidecar that a webhook added may outlive that. */
export function progressOf(pod: Pod, container: string | undefined): Progress {
  const { spec, metadata, status = {} } = pod;
  const all = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  const own = all.find(({ name }) => name === container);
  if (
    status.phase === "Failed" &&
    (status.reason || conditionOf(pod, "DisruptionTarget")?.reason === "DeletionByPodGC")
  ) {
    const isLost = !status.reason || NODES_FAULT.test(status.reason);
    return { phase: isLost ? "lost" : "failed", detail: joined(status.reason ?? "its node is gone", status.message) };
  }
  if (isFinished(pod) || (own?.state?.terminated && spec.restartPolicy === "Never")) {
    if (status.phase === "Succeeded" || own?.state?.terminated?.exitCode === 0) return { phase: "exited" };
    const failed = own?.state?.terminated ? own : all.find(({ state }) => state?.terminated?.exitCode);
    return { phase: "failed", detail: failed ? failureOf(pod, failed, failed === own) : "its pod failed" };
  }
  if ((metadata.deletionGracePeriodSeconds ?? Number.POSITIVE_INFINITY) <= KILL_GRACE_S) return { phase: "stopping" };
  const failure = metadata.annotations?.[ANNOTATIONS.failure];
  if (failure && spec.schedulingGates?.length) return { phase: "failed", detail: failure };
  if (!spec.nodeName) return { phase: "waiting", detail: conditionOf(pod, "PodScheduled")?.message };
  if (own ? own.state?.running : status.phase === "Running") return { phase: "running" };
  const { reason, message } = all.find(cannotStart)?.state?.waiting ?? {};
  return reason ? { phase: "failed", detail: joined(reason, message) } : { phase: "starting" };
}

function cannotStart({ state }: ContainerStatus): boolean {
  const { reason = "", message = "" } = state?.waiting ?? {};
  return CANNOT_START.test(reason) && !PASSES_BY_ITSELF.test(message);
}

/** The kubelet puts the end of a failed container's output in `message`. */
function failureOf({ spec }: Pod, { name, state }: ContainerStatus, isWorker: boolean): string {
  const { exitCode, reason, message } = state?.terminated ?? {};
  const limit = [...spec.containers, ...(spec.initContainers ?? [])].find((one) => one.name === name)?.resources
    ?.limits;
  const outOfMemory = `out of memory (OOMKilled)${limit?.memory ? ` at its limit of ${limit.memory}` : ""}`;
  const cause = reason === "OOMKilled" ? outOfMemory : `exit code ${exitCode}`;
  return joined(isWorker ? undefined : `container ${name}`, cause, message);
}
