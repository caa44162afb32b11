import { areAllLoopback, isLoopback } from "../../config/parsing/loopback.js";
import { HttpError } from "../../http/client.js";
import { formatDuration } from "../../model/format.js";
import { messageOf, type Problem } from "../../model/problems.js";
import { NO_RESOURCES } from "../../model/resources.js";
import type { Launch } from "../../ports/cluster.js";
import { isAdopted, type PoolSpec } from "../../ports/pool-spec.js";
import { usesTaskService } from "../../queues/declarations.js";
import { aboutPool, distinct, failure, warning } from "../problems.js";
import { shellWarnings } from "../shell-command.js";
import { isDenied, type NomadApi, says } from "./api/api.js";
import { wouldReplaceAllocations } from "./api/job.js";
import { drainEndsInMs, type NomadNode } from "./api/nodes.js";
import { checkPermissions, checkVolumeRights, isLimited, type JobWithVolumes, lacks } from "./permissions.js";
import type { Reading } from "./reader.js";
import { indexWarnings, templateWarnings } from "./templates/template-check.js";

interface Subject {
  readonly api: NomadApi;
  readonly pools: readonly PoolSpec[];
  readonly maxDurationMs: number;
  readonly advertiseUrls?: readonly string[] | undefined;
  read(): Promise<Reading>;
  jobFor(launch: Launch): Promise<JobWithVolumes>;
}

export async function checkCluster(subject: Subject): Promise<Problem[]> {
  const { api, pools } = subject;
  const namespaces = new Set(pools.map(({ template }) => template?.namespace ?? api.namespace));
  const problems: Problem[] = [];
  try {
    problems.push(...(await checkPermissions(api, namespaces.size > 0 ? [...namespaces] : [api.namespace])));
    const reading = await subject.read();
    if (!reading.state.nodes.some(({ eligible }) => eligible)) problems.push(warning("Nomad has no eligible node"));
    problems.push(...reading.nodes.flatMap((node) => drainWarnings(node, subject.maxDurationMs)));
    const mayLackRights = await isLimited(api);
    for (const pool of pools) {
      const facts = reading.state.pools?.get(pool.name) ?? {};
      if (facts.problem !== undefined) problems.push(failure(aboutPool(pool, facts.problem)));
      else {
        problems.push(...poolWarnings(subject, reading, pool, facts.allowedNodes));
        if (pool.template || pool.priority !== undefined || mayLackRights)
          problems.push(...(await dryRun(subject, pool, facts.shape)));
      }
    }
  } catch (error) {
    const explained = isDenied(error) && problems.some(({ severity }) => severity === "error");
    if (!explained) problems.push(failure(messageOf(error)));
  }
  return distinct(problems);
}

function drainWarnings(node: NomadNode, maxDurationMs: number): Problem[] {
  const leftMs = drainEndsInMs(node);
  if (leftMs === undefined || leftMs >= maxDurationMs) return [];
  const times = `in ${formatDuration(leftMs)}, but tasks.max-duration is ${formatDuration(maxDurationMs)}`;
  return [warning(`Nomad: the drain of the node "${node.Name}" ends its workers ${times}; drain with -no-deadline`)];
}

function poolWarnings(subject: Subject, reading: Reading, pool: PoolSpec, allowedNodes?: readonly string[]): Problem[] {
  const source = reading.templates.get(pool.name);
  const warnings = source && "job" in source ? templateWarnings(pool, source) : shellWarnings(pool.command ?? []);
  warnings.push(...indexWarnings("its worker.yml", [pool.command, pool.env]));
  if (allowedNodes?.length === 0) {
    warnings.push(
      "no node meets its template's datacenters, node pool, drivers, volumes, devices, static ports and constraints",
    );
  }
  if (usesTaskService(pool.source) && isOutOfReach(subject.advertiseUrls ?? [], reading.nodes)) {
    warnings.push("its workers on other machines cannot reach the daemon on loopback: set server.advertise-urls");
  }
  return warnings.map((text) => warning(aboutPool(pool, text)));
}

const NO_HAND_OVER =
  "Nomad plans no job for a workload identity, and a hand-over must plan each step: give the daemon an ACL token";

/** For a workload identity Nomad tests the rights and the job, and then fails to find the token. */
async function plan(api: NomadApi, job: JobWithVolumes): Promise<boolean> {
  try {
    await wouldReplaceAllocations(api, job);
    return true;
  } catch (error) {
    if (api.usesWorkloadIdentity && says(error, /acl token lookup failed/)) return false;
    throw error;
  }
}

/** Has Nomad plan a worker's job, which starts nothing. */
async function dryRun(subject: Subject, pool: PoolSpec, shape = pool.shape ?? NO_RESOURCES): Promise<Problem[]> {
  const job = await subject.jobFor({ id: "check", pool, node: "none", shape, revision: "", env: pool.env });
  try {
    const isPlanned = await plan(subject.api, job);
    const cause = !isPlanned && isAdopted(pool) ? NO_HAND_OVER : await checkVolumeRights(subject.api, job);
    return cause ? [failure(aboutPool(pool, cause))] : [];
  } catch (error) {
    if (!(error instanceof HttpError) || error.status === undefined) throw error;
    if (isDenied(error)) return [lacks("submit-job", job.Namespace, "to start workers")];
    return error.status === 404
      ? []
      : [failure(aboutPool(pool, `Nomad refuses its workers' job: ${messageOf(error)}`))];
  }
}

function isOutOfReach(urls: readonly string[], nodes: readonly NomadNode[]): boolean {
  return areAllLoopback(urls) && nodes.some(({ Address }) => Address && !isLoopback(Address));
}
