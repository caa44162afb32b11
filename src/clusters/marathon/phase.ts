import type { ClusterWorker, Phase } from "../../ports/cluster.js";
import type { App, QueuedLaunch } from "./marathon.js";

type Progress = Pick<ClusterWorker, "phase" | "detail">;

const ENDED = /^TASK_(FINISHED|FAILED|KILLED|ERROR)$/;
const LOST = /^TASK_(LOST|UNREACHABLE|DROPPED|GONE|GONE_BY_OPERATOR|UNKNOWN)$/;
/** Every agent but the worker's own declines it for these. */
const OTHER_AGENTS = /^Unfulfilled(Constraint|Role)$/;

/** A task that lives outranks any failure, which Marathon keeps on record after a restart. */
export function progressOf(app: App, queued: QueuedLaunch | undefined, agentIsListed: boolean): Progress {
  const phases = app.tasks.map(taskPhase);
  if (app.tasksRunning > 0 && phases.length === 0) return { phase: "running" };
  const live = (["running", "starting", "stopping"] as const).find((phase) => phases.includes(phase));
  if (live) return { phase: live };
  if (phases.includes("lost")) return { phase: "lost", detail: "its agent is unreachable" };
  if (app.lastTaskFailure) {
    const { state, message } = app.lastTaskFailure;
    return { phase: LOST.test(state ?? "") ? "lost" : "failed", detail: message || state || "its task failed" };
  }
  if (app.instances === 0) return { phase: "lost", detail: "its app was suspended in Marathon" };
  // Backoff without a failure is the only trace that exit code 0 leaves.
  if (queued?.delay?.overdue === false && (queued.delay.timeLeftSeconds ?? 0) > 0) return { phase: "exited" };
  if (!agentIsListed) return { phase: "lost", detail: "its agent has left the cluster" };
  // Neither queued nor launched is a moment between two reads, in which a process may exist.
  return queued ? { phase: "waiting", detail: whyWaiting(queued) } : { phase: "starting" };
}

function taskPhase({ state, startedAt }: App["tasks"][number]): Phase | undefined {
  if (!state) return startedAt ? "running" : "starting";
  if (state === "TASK_RUNNING") return "running";
  if (state === "TASK_KILLING") return "stopping";
  if (LOST.test(state)) return "lost";
  return ENDED.test(state) ? undefined : "starting";
}

function whyWaiting({ processedOffersSummary }: QueuedLaunch): string {
  const reasons = (processedOffersSummary?.rejectSummaryLastOffers ?? [])
    .filter(({ reason, declined }) => declined > 0 && !OTHER_AGENTS.test(reason))
    .map(({ reason }) => reason);
  return `Marathon has had no fitting offer from its agent${reasons.length > 0 ? ` (${reasons.join(", ")})` : ""}`;
}
