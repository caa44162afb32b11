import type { Entry } from "../../src/journal/log.js";
import type { FollowedJob, OtherJobs, PlacedInstance } from "../../src/journal/other-jobs.js";
import { counted } from "../../src/model/format.js";
import type { BlockedJob } from "../../src/ports/cluster.js";

/** These keep the scenario file within its limits. Each set of allowed nodes becomes a label on all of its nodes. */
const MOST_INSTANCES = 5000;
const MOST_NODE_SETS = 50;

/** One instance of another owner's job, from when it began to wait for room. */
export interface JobInstance {
  /** As it was when the instance began to wait. */
  readonly job: BlockedJob;
  readonly blockedAtMs: number;
  /** Unset: it still waited at the end. */
  placed?: PlacedInstance | undefined;
  endedAtMs?: number | undefined;
}

export interface RecordedJobs {
  readonly instances: readonly JobInstance[];
  /** By pool. */
  readonly priorities: ReadonlyMap<string, number>;
  readonly notes: readonly string[];
}

const NONE = { count: 0, placed: [] };
const isSame = (a: PlacedInstance | undefined, b: PlacedInstance): boolean =>
  a?.node === b.node && a.atMs === b.atMs && a.foreignBefore.cpu === b.foreignBefore.cpu;

export const nodeSetOf = ({ allowedNodes }: BlockedJob): string | undefined => allowedNodes?.toSorted().join("\n");

/** Follows each instance through the journal's entries. Those of one job are placed in the order in which they came. */
export async function recordedJobs(entries: AsyncIterable<Entry<OtherJobs>>): Promise<RecordedJobs> {
  const all = new Set<JobInstance>();
  const open = new Map<string, JobInstance[]>();
  let priorities = new Map<string, number>();
  let withdrawn = 0;

  function follow(name: string, atMs: number, job: FollowedJob | undefined): void {
    const { count, placed } = job ?? NONE;
    const begin = (): JobInstance => ({ job: job as FollowedJob, blockedAtMs: atMs });
    const before = open.get(name) ?? [];
    const waiting = before.filter((instance) => !instance.placed);
    const running = placed.map((place): JobInstance => {
      const instance = before.find((one) => isSame(one.placed, place)) ?? waiting.shift() ?? begin();
      return Object.assign(instance, { placed: place });
    });
    for (const instance of before) if (instance.placed && !running.includes(instance)) instance.endedAtMs = atMs;
    for (const instance of waiting.splice(count)) withdrawn += Number(all.delete(instance));
    while (waiting.length < Math.min(count, MOST_INSTANCES)) waiting.push(begin());
    for (const instance of [...running, ...waiting]) all.add(instance);
    if (job) open.set(name, [...running, ...waiting]);
    else open.delete(name);
  }

  for await (const { atMs, value } of entries) {
    const listed = new Map(value.jobs.map((job) => [job.name, job]));
    for (const name of new Set([...open.keys(), ...listed.keys()])) follow(name, atMs, listed.get(name));
    priorities = new Map([...priorities, ...value.priorities]);
  }
  const instances = withinLimits([...all]);
  const unplaced = instances.filter(({ placed }) => !placed).length;
  const some = (count: number): string => `${counted(count, "instance")} of other owners' jobs`;
  const notes = [
    withdrawn > 0 &&
      `Left out: ${some(withdrawn)} that stopped waiting while no node's use rose, as when one is withdrawn.`,
    all.size > instances.length &&
      `Past the limit, and so only in the nodes' mean use: ${some(all.size - instances.length)}.`,
    unplaced > 0 && `Still waiting at the end, and so taken to run for ever once placed: ${some(unplaced)}.`,
  ];
  return { instances, priorities, notes: notes.filter((note) => note !== false) };
}

function withinLimits(instances: readonly JobInstance[]): JobInstance[] {
  const first = instances.slice(0, MOST_INSTANCES);
  const nodeSets = [...new Set(first.map(({ job }) => nodeSetOf(job)))].slice(0, MOST_NODE_SETS);
  return first.filter(({ job }) => nodeSets.includes(nodeSetOf(job)));
}
