import pLimit from "p-limit";
import type { BlockedJob } from "../../ports/cluster.js";
import { isLive } from "./api/allocations.js";
import { type JobRef, jobKey, jobPath, type NomadApi } from "./api/api.js";
import { findJob, type Job } from "./api/job.js";
import { type NomadNode, takesWork } from "./api/nodes.js";
import { type Allocation, DEFAULT_PRIORITY, type Evaluation, jobSummary } from "./api/replies.js";
import { judgeOf } from "./templates/constraints.js";
import { maxPerNodeOf, nodesWithPortTaken, perNodeLimitOf } from "./templates/exclusive.js";
import { limitedTo } from "./templates/pool-facts.js";
import { constraintsOf, type JobGroup, nodesFor, shapeOf } from "./templates/template.js";

/** Each costs a request in every read. Those behind a backlog this long would get no room yet anyway. */
const MAX_JOBS = 50;
const PARALLEL_READS = 4;
/** What stopping a worker can free. A job that waits for a port, a disk or a quota gains nothing by it. */
const ROOM = /^(cpu|cores|memory|devices)\b/;

/** A group that Nomad has failed to place. */
export interface WaitingGroup extends JobGroup {
  readonly count: number;
  /** False where no node suited it at Nomad's first try, which is the only one that an evaluation records. */
  readonly lackedRoom: boolean;
}

const isService = ({ Type }: { readonly Type: string }): boolean => Type === "service" || Type === "system";

/** The groups that lacked room or a node, each with whether it was room. */
function failuresOf({ FailedTGAllocs }: Evaluation): Map<string, boolean> {
  const failures = new Map<string, boolean>();
  for (const [group, { DimensionExhausted, QuotaExhausted }] of Object.entries(FailedTGAllocs ?? {})) {
    const exhausted = [...Object.keys(DimensionExhausted ?? {}), ...(QuotaExhausted ?? []).map(() => "quota")];
    const lackedRoom = exhausted.some((what) => ROOM.test(what));
    if (lackedRoom || exhausted.length === 0) failures.set(group, lackedRoom);
  }
  return failures;
}

const mostUrgentFirst = (a: Evaluation, b: Evaluation): number =>
  b.Priority - a.Priority || Number(isService(b)) - Number(isService(a)) || a.CreateIndex - b.CreateIndex;

/** Finds out what the jobs of blocked evaluations ask for. */
export class BlockedJobReader {
  readonly #api: NomadApi;
  /** By evaluation, because a job that changes gets a new one. */
  #known = new Map<string, Job>();

  constructor(api: NomadApi) {
    this.#api = api;
  }

  async read(evaluations: readonly Evaluation[]): Promise<WaitingGroup[]> {
    const candidates = evaluations.filter((evaluation) => failuresOf(evaluation).size > 0).sort(mostUrgentFirst);
    // For a moment a job may have two, until Nomad cancels the older.
    const byJob = new Map(candidates.map((evaluation) => [jobKey(evaluation.Namespace, evaluation.JobID), evaluation]));
    const urgent = [...byJob.values()].slice(0, MAX_JOBS);
    this.#known = new Map([...this.#known].filter(([id]) => urgent.some(({ ID }) => ID === id)));
    return (await pLimit(PARALLEL_READS).map(urgent, (evaluation) => this.#groupsOf(evaluation))).flat();
  }

  async #groupsOf(evaluation: Evaluation): Promise<WaitingGroup[]> {
    const ref: JobRef = { ID: evaluation.JobID, Namespace: evaluation.Namespace };
    const job = this.#known.get(evaluation.ID) ?? (await findJob(this.#api, ref));
    if (!job || job.Stop) return [];
    this.#known.set(evaluation.ID, job);
    // Unlike the evaluation, the summary follows what has been placed since the first try.
    const summary = await this.#api.find(jobSummary, jobPath(ref, "/summary"), { namespace: ref.Namespace });
    const failures = failuresOf(evaluation);
    return job.TaskGroups.flatMap((group) => {
      const lackedRoom = failures.get(group.Name);
      const count = summary?.Summary?.[group.Name]?.Queued ?? group.Count;
      return lackedRoom !== undefined && count > 0 ? [{ job, group, count, lackedRoom }] : [];
    });
  }
}

/** Whether a node that suits it by our own reading suits it for Nomad too. */
function isFullyJudged(waiting: JobGroup): boolean {
  const hasVolumes = Object.keys(waiting.group.Volumes ?? {}).length > 0;
  return !hasVolumes && constraintsOf(waiting).every((constraint) => judgeOf(constraint) || perNodeLimitOf(constraint));
}

/** Nothing, for a group that waits for a suitable node rather than for room. */
export function asBlockedJob(
  waiting: WaitingGroup,
  nodes: readonly NomadNode[],
  allocations: readonly Allocation[],
  mhzPerCpu: number,
): BlockedJob[] {
  const { job, group, count, lackedRoom } = waiting;
  const maxPerNode = job.Type.startsWith("sys") ? 1 : maxPerNodeOf(waiting);
  const closed = nodesWithPortTaken(waiting, allocations);
  for (const allocation of maxPerNode === 1 ? allocations : []) {
    const isSibling = allocation.Namespace === job.Namespace && allocation.JobID === job.ID;
    if (isSibling && allocation.TaskGroup === group.Name && isLive(allocation)) closed.add(allocation.NodeID);
  }
  const allowed = nodesFor(waiting, nodes).filter((node) => takesWork(node) && !closed.has(node.ID));
  if (!lackedRoom && !(allowed.length > 0 && isFullyJudged(waiting))) return [];
  const name = `${jobKey(job.Namespace, job.ID)}${job.TaskGroups.length > 1 ? `.${group.Name}` : ""}`;
  const shape = shapeOf(waiting, allowed, mhzPerCpu);
  const priority = job.Priority ?? DEFAULT_PRIORITY;
  return [{ name, shape, count, ...limitedTo(allowed, nodes), maxPerNode, priority, isService: isService(job) }];
}
