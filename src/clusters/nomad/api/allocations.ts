import { type JobRef, jobKey, jobPath, type NomadApi } from "./api.js";
import { type Allocation, allocationList, type Evaluation, evaluationList } from "./replies.js";

const ENDED = ["complete", "failed", "lost"];

/** One that Nomad wants stopped holds its room until its process has ended. */
export function isLive({ ClientStatus }: Allocation): boolean {
  return !ENDED.includes(ClientStatus);
}

/** Text as a part of a regular expression in a filter, whatever characters it holds. */
const literal = (text: string): string =>
  text.replace(/[^\w-]/gu, (sign) => `\\x{${sign.codePointAt(0)?.toString(16)}}`);

const NOT_PLAINLY_RUNNING = `ClientStatus != "running" or (any TaskStates as _, task {
  task.State != "running" or (any task.Events as event { event.Type == "Signaling" }) })`;

/**
 * By `jobKey`: every live allocation, and the ended ones of jobs whose ID starts with one of `prefixes`.
 * Task states are most of a reply's size, so they are fetched only for those jobs, and only where they say something.
 */
export async function readAllocations(api: NomadApi, prefixes: readonly string[]): Promise<Map<string, Allocation[]>> {
  const watched = `JobID matches \`^(${prefixes.map(literal).join("|")})\``;
  const live = ENDED.map((status) => `ClientStatus != "${status}"`).join(" and ");
  const list = (query: object) => api.list(allocationList, "/v1/allocations", { namespace: "*", ...query });
  const all = await list({ resources: true, task_states: false, filter: `${live} or ${watched}` });
  // Second, so that a failure is never seen without its cause.
  const detailed = await list({ filter: `${watched} and (${NOT_PLAINLY_RUNNING})` });
  const details = new Map(detailed.map((allocation) => [allocation.ID, allocation]));
  const byJob = new Map<string, Allocation[]>();
  for (const allocation of all) {
    allocation.TaskStates = details.get(allocation.ID)?.TaskStates;
    const key = jobKey(allocation.Namespace, allocation.JobID);
    if (!byJob.get(key)?.push(allocation)) byJob.set(key, [allocation]);
  }
  return byJob;
}

/** The job's own route is an index look-up. The list, which Nomad must scan, serves where a proxy hides that route. */
export async function allocationsOf(api: NomadApi, job: JobRef): Promise<Allocation[]> {
  const query = { namespace: job.Namespace };
  const allocations =
    (await api.find(allocationList, jobPath(job, "/allocations"), query)) ??
    (await api.list(allocationList, "/v1/allocations", { ...query, filter: `JobID == ${JSON.stringify(job.ID)}` }));
  return allocations.filter(({ JobID }) => JobID === job.ID);
}

export interface Obstacle {
  readonly lacksRoom: boolean;
  readonly message: string;
}

/** The evaluations that wait for a change in the cluster, in the namespaces that the token may see. */
export async function readBlockedEvaluations(api: NomadApi): Promise<Evaluation[]> {
  const listed = await api.list(evaluationList, "/v1/evaluations", { namespace: "*", status: "blocked" });
  return listed.filter(({ Status }) => Status === "blocked");
}

export async function readObstacles(api: NomadApi): Promise<Map<string, Obstacle>> {
  return obstaclesIn(await readBlockedEvaluations(api));
}

/** By `jobKey`: why Nomad has not placed a job. */
export function obstaclesIn(blocked: readonly Evaluation[]): Map<string, Obstacle> {
  const entries = blocked.map(({ Namespace, JobID, FailedTGAllocs }) => {
    const failures = Object.values(FailedTGAllocs ?? {});
    const exhausted = failures.flatMap(({ DimensionExhausted }) => Object.keys(DimensionExhausted ?? {}));
    const unmet = failures.flatMap(({ ConstraintFiltered }) => Object.keys(ConstraintFiltered ?? {}));
    const causes = [
      ...exhausted.map((dimension) => `not enough ${dimension}`),
      // Every node but its own fails a worker's pin.
      ...unmet.filter((constraint) => !constraint.includes("node.unique.id")),
    ];
    const message = `Nomad cannot place it: ${causes.join(", ") || "its node takes no work"}`;
    return [jobKey(Namespace, JobID), { lacksRoom: exhausted.length > 0, message }] as const;
  });
  return new Map(entries);
}
