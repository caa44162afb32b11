import { HttpError } from "../../../http/client.js";
import { messageOf } from "../../../model/problems.js";
import type { PoolFacts } from "../../../ports/cluster.js";
import type { PoolSpec, Template } from "../../../ports/pool-spec.js";
import { isDenied, jobKey, type NomadApi } from "../api/api.js";
import { findJob, type Job } from "../api/job.js";
import type { NomadNode } from "../api/nodes.js";
import type { Allocation, JobStub } from "../api/replies.js";
import { driverOf } from "../worker-job.js";
import { maxPerNodeOf, nodesWithPortTaken } from "./exclusive.js";
import { hasDriver, nodesFor, revisionOf, type Source, shapeOf, sourceOf, templateRef } from "./template.js";

const MIN_MEMORY_MB = 10;

/** A pool's template, or why it has none. */
export type Resolved = Source | { readonly problem: string };

/** Reads a template again only when the list of jobs shows that it has changed. */
export class TemplateReader {
  readonly #api: NomadApi;
  #known = new Map<string, Job>();

  constructor(api: NomadApi) {
    this.#api = api;
  }

  /** By pool name. */
  async read(pools: readonly PoolSpec[], jobs: ReadonlyMap<string, JobStub>): Promise<Map<string, Resolved>> {
    const used = new Map<string, Job>();
    const resolved = new Map<string, Resolved>();
    for (const { name, template } of pools) {
      if (!template) continue;
      const ref = templateRef(template, this.#api.namespace);
      const key = jobKey(ref.Namespace, ref.ID);
      const [stub, known] = [jobs.get(key), used.get(key) ?? this.#known.get(key)];
      try {
        const isCurrent = known && known.JobModifyIndex === stub?.JobModifyIndex;
        const job = isCurrent ? known : stub && (await findJob(this.#api, ref));
        if (job) used.set(key, job);
        resolved.set(name, sourceOf(ref, job, template));
      } catch (error) {
        // An outage fails the whole read. A template that is hidden or makes no sense excludes only its pool.
        if (error instanceof HttpError && !isDenied(error)) throw error;
        resolved.set(name, { problem: messageOf(error) });
      }
    }
    this.#known = used;
    return resolved;
  }

  /** As the last `read` saw it, so that a worker gets the shape that it was planned with. */
  async source(template: Template): Promise<Source> {
    const ref = templateRef(template, this.#api.namespace);
    return sourceOf(ref, this.#known.get(jobKey(ref.Namespace, ref.ID)) ?? (await findJob(this.#api, ref)), template);
  }
}

export function limitedTo(allowed: readonly NomadNode[], nodes: readonly NomadNode[]): { allowedNodes?: string[] } {
  return allowed.length < nodes.length ? { allowedNodes: allowed.map(({ ID }) => ID) } : {};
}

export interface Occupancy {
  readonly nodes: readonly NomadNode[];
  readonly allocations: readonly Allocation[];
  /** Where the pool has a worker, which is what holds its ports there. */
  readonly ownNodes: ReadonlySet<string>;
}

export function templateFacts(resolved: Resolved, occupancy: Occupancy, mhzPerCpu: number): PoolFacts {
  if ("problem" in resolved) return resolved;
  const { nodes, allocations, ownNodes } = occupancy;
  const suitable = nodesFor(resolved, nodes);
  const taken = nodesWithPortTaken(resolved, allocations);
  return {
    ...limitedTo(
      suitable.filter(({ ID }) => !taken.has(ID) || ownNodes.has(ID)),
      nodes,
    ),
    shape: shapeOf(resolved, suitable, mhzPerCpu),
    maxPerNode: maxPerNodeOf(resolved),
    priority: resolved.job.Priority,
    revision: revisionOf(resolved),
  };
}

export function commandFacts(pool: PoolSpec, nodes: readonly NomadNode[]): PoolFacts {
  if (pool.shape && pool.shape.memoryMb < MIN_MEMORY_MB) {
    return { problem: `Nomad needs a memory of at least ${MIN_MEMORY_MB} MB` };
  }
  const driver = driverOf(pool);
  const allowed = nodes.filter((node) => hasDriver(node, driver));
  if (allowed.length === 0 && nodes.length > 0) return { problem: `no Nomad node has a healthy "${driver}" driver` };
  return limitedTo(allowed, nodes);
}
