import { isDeepStrictEqual } from "node:util";
import { fits, minus, plus, type Resources, times } from "../model/resources.js";
import type { Node } from "../model/snapshot.js";
import type { BlockedJob } from "../ports/cluster.js";
import type { Log } from "./log.js";

const MOST_JOBS = 200;
/** A cluster's lists of jobs and of nodes may be a reading apart, so a placement is looked for this far back. */
const READINGS_KEPT = 2;

/** An instance that has waited, and now runs. */
export interface PlacedInstance {
  readonly node: string;
  readonly atMs: number;
  /** What other owners' jobs held on the node without it. */
  readonly foreignBefore: Resources;
}

/** `count` is 0 once no instance waits. */
export interface FollowedJob extends BlockedJob {
  readonly placed: readonly PlacedInstance[];
}

/** The jobs of other owners that wait for room, or have waited and still run. It is in force until the next one. */
export interface OtherJobs {
  readonly jobs: readonly FollowedJob[];
  /** By pool, its workers' priority when a job last waited. */
  readonly priorities: readonly (readonly [pool: string, priority: number])[];
}

export interface JobsObservation {
  readonly atMs: number;
  readonly nodes: readonly Node[];
  readonly blocked?: readonly BlockedJob[] | undefined;
  readonly priorities?: ReadonlyMap<string, number> | undefined;
}

type ForeignUse = Map<string, Resources>;

/** Other jobs come and go on the same node, so half of an instance's size is taken as the sign of it. */
const hasRisenBy = (shape: Resources, before: Resources, now: Resources | undefined): boolean =>
  now !== undefined && fits(times(shape, 0.5), minus(now, before));

/**
 * Follows blocked jobs, for `record`. A cluster lists a job only while it waits, so an instance is taken to run on
 * the node whose foreign use rose when it left the list, and to end when that use falls again.
 */
export class OtherJobsWriter {
  readonly #log: Log<OtherJobs>;
  #kept: OtherJobs | undefined;
  /** Oldest first. */
  #earlier: ForeignUse[] = [];
  /** Jobs with instances that have left the list and are on no node yet. They count as waiting for one more reading. */
  #unaccounted = new Set<string>();

  constructor(log: Log<OtherJobs>) {
    this.#log = log;
  }

  observe({ atMs, nodes, blocked = [], priorities }: JobsObservation): void {
    this.#kept ??= this.#log.latest(1)[0]?.value ?? { jobs: [], priorities: [] };
    const foreign: ForeignUse = new Map(nodes.map((node) => [node.id, node.foreign]));
    const waiting = new Map(blocked.map((job) => [job.name, job]));
    const unaccounted = new Set<string>();
    const followed = this.#kept.jobs.map((job): FollowedJob => {
      const listed = waiting.get(job.name);
      const count = listed?.count ?? 0;
      waiting.delete(job.name);
      const running = job.placed.filter((one) => hasRisenBy(job.shape, one.foreignBefore, foreign.get(one.node)));
      const added = this.#findPlaced(job, job.count - count, foreign, atMs);
      const missing = this.#unaccounted.has(job.name) ? 0 : Math.max(0, job.count - count - added.length);
      if (missing > 0) unaccounted.add(job.name);
      return { ...(listed ?? job), count: count + missing, placed: [...running, ...added] };
    });
    const jobs = [...followed, ...Array.from(waiting.values(), (job) => ({ ...job, placed: [] }))]
      .filter(({ count, placed }) => count + placed.length > 0)
      .slice(0, MOST_JOBS);
    this.#unaccounted = unaccounted;
    this.#earlier = [...this.#earlier, foreign].slice(-READINGS_KEPT);
    const next = { jobs, priorities: priorities ? [...priorities] : this.#kept.priorities };
    if (!isDeepStrictEqual(next, this.#kept)) this.#log.append(atMs, next);
    this.#kept = next;
  }

  #findPlaced({ shape, allowedNodes }: BlockedJob, most: number, foreign: ForeignUse, atMs: number): PlacedInstance[] {
    const placed: PlacedInstance[] = [];
    for (const node of most > 0 ? (allowedNodes ?? foreign.keys()) : []) {
      while (placed.length < most) {
        const foreignBefore = this.#earlier
          .flatMap((use) => use.get(node) ?? [])
          .findLast((before) => hasRisenBy(shape, before, foreign.get(node)));
        if (!foreignBefore) break;
        placed.push({ node, atMs, foreignBefore });
        // The same rise must not stand for another instance.
        for (const use of this.#earlier) use.set(node, plus(foreignBefore, shape));
      }
    }
    return placed;
  }
}
