import { counted, formatDuration, formatResources } from "../../model/format.js";
import type { Plan } from "../../model/plan.js";
import type { JobToYieldTo } from "../../model/snapshot.js";
import type { BlockedJob, ClusterState } from "../../ports/cluster.js";
import type { Context } from "../context.js";
import { BlockedJobRecord, FORGET_JOB_AFTER_MS } from "../state/blocked-job.js";
import { provingTimeMs } from "../time.js";

/** A plan makes room for this many jobs, and this many get a warning of their own. The most urgent come first. */
const MOST_JOBS = 100;

const byUrgency = ({ blocked = [] }: ClusterState): BlockedJob[] => blocked.toSorted((a, b) => b.priority - a.priority);
const foreignCpu = ({ nodes }: ClusterState): number => nodes.reduce((total, { foreign }) => total + foreign.cpu, 0);

/** Rule 10: picks the blocked jobs that the next plan gives way to. */
export function chooseJobsToYieldTo(context: Context, cluster: ClusterState): void {
  const { state, nowMs, settings } = context;
  if (state.blockedJobs.size === 0 && !cluster.blocked?.length) return;
  const jobs = byUrgency(cluster);
  const names = new Set(jobs.map(({ name }) => name));
  for (const [name, record] of state.blockedJobs) {
    if (!names.has(name)) record.markPlaced();
    if (nowMs - record.seenAtMs > FORGET_JOB_AFTER_MS) state.blockedJobs.delete(name);
  }
  const chosen: JobToYieldTo[] = [];
  const inUse = foreignCpu(cluster);
  for (const job of jobs) {
    if (chosen.length === MOST_JOBS) break;
    const exceptPools = poolsAbove(context, cluster, job);
    if (exceptPools.length === state.pools.size) continue;
    const record = state.blockedJobs.get(job.name) ?? new BlockedJobRecord();
    state.blockedJobs.set(job.name, record);
    record.markBlocked(nowMs, inUse, job.shape.cpu, provingTimeMs(settings));
    const { name, shape, count, allowedNodes, maxPerNode } = job;
    const except = exceptPools.length > 0 ? exceptPools : undefined;
    if (!record.backoff) chosen.push({ name, shape, count, allowedNodes, maxPerNode, exceptPools: except });
  }
  // Room that was kept for a job is ours again at once, and not only after `scale-after`.
  if (chosen.length < (state.yieldingTo?.length ?? 0)) state.gate.lastPlan = undefined;
  state.yieldingTo = chosen.length > 0 ? chosen : undefined;
}

/** By pool, its workers' priority in the cluster's own scale. */
export function poolPriorities({ state }: Context, cluster: ClusterState): Map<string, number> {
  return new Map(
    Array.from(state.pools.values(), ({ name, spec }) => {
      const facts = cluster.pools?.get(name);
      const ofTemplate = facts?.problem === undefined ? facts?.priority : undefined;
      return [name, spec?.priority ?? ofTemplate ?? cluster.workerPriority ?? 0];
    }),
  );
}

/** The pools whose workers do not give way to the job. */
function poolsAbove(context: Context, cluster: ClusterState, job: BlockedJob): string[] {
  const { yieldTo } = context.settings;
  const yieldsToEqual = yieldTo === "all" || job.isService;
  const isAbove = (priority: number): boolean =>
    yieldTo === "none" || job.priority < priority || (job.priority === priority && !yieldsToEqual);
  return [...poolPriorities(context, cluster)].flatMap(([name, priority]) => (isAbove(priority) ? name : []));
}

/** Notes what the plan does for each blocked job, and warns of every one, whether it gets room or not. */
export function reportBlockedJobs(context: Context, cluster: ClusterState, plan: Plan | undefined): void {
  const { state, nowMs, settings, warnings } = context;
  const jobs = byUrgency(cluster);
  for (const [index, job] of jobs.entries()) {
    const room = plan?.blocked?.find((entry) => entry.job === job.name);
    if (room?.instances) {
      const record = state.blockedJobs.get(job.name);
      record?.markGivenWay(nowMs, foreignCpu(cluster), job.count, room.free > 0, provingTimeMs(settings));
    }
    if (index >= MOST_JOBS) continue;
    const waits = `${job.name}, another owner's job, waits for room for ${job.count} × ${formatResources(job.shape)}`;
    const response = room ? givenRoom(job, room.instances) : whyNoRoom(context, job);
    warnings.raise(`blocked ${job.name} ${Boolean(room?.instances)}`, `${waits}. ${response}`);
  }
  if (jobs.length > MOST_JOBS) {
    warnings.raise("blocked", `${counted(jobs.length - MOST_JOBS, "more job")} of other owners wait for room`);
  }
}

function givenRoom({ count }: BlockedJob, instances: number): string {
  if (instances === count) return "Our workers give way to it";
  const rest = "even without the workers that may go, no node that it may use has the room";
  return instances === 0
    ? `We do not give way: ${rest}`
    : `Our workers give way to ${instances}; for the rest, ${rest}`;
}

function whyNoRoom(
  { state, nowMs, settings: { yieldTo } }: Context,
  { name, priority, isService }: BlockedJob,
): string {
  const backoff = state.blockedJobs.get(name)?.backoff;
  if (yieldTo === "none") return "We do not give way, since cluster.yield-to is none";
  if (backoff) return `We give way again in ${formatDuration(backoff.untilMs - nowMs)}, since ${backoff.cause}`;
  if (state.yieldingTo?.length === MOST_JOBS) return "We give way to more urgent jobs first";
  const rule = isService || yieldTo === "all" ? "below our workers'" : "not above our workers', and it is no service";
  return `We do not give way, since its priority of ${priority} is ${rule}`;
}
