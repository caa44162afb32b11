import { createHash } from "node:crypto";
import type { Resources } from "../../../model/resources.js";
import type { Template } from "../../../ports/pool-spec.js";
import type { JobRef } from "../api/api.js";
import type { Constraint, Group, Job, Task } from "../api/job.js";
import type { NomadNode } from "../api/nodes.js";
import { isGpu, peakOf } from "../resources.js";
import { globToRegExp, judgeOf } from "./constraints.js";

/** Added to a task's `shutdown_delay` during a hand-over. It is so long that the user's own delay is the remainder. */
export const HOLD_NS = 30 * 24 * 3600 * 1e9;

export interface JobGroup {
  readonly job: Job;
  readonly group: Group;
}

/** A template's job, the group that is cloned, and the task that gets the pill. */
export interface Source extends JobGroup {
  readonly task: Task;
}

export function templateRef({ job, namespace }: Template, defaultNamespace: string): JobRef {
  return { ID: job, Namespace: namespace ?? defaultNamespace };
}

/** Throws a message that says what to write in `worker.yml`. */
export function sourceOf(ref: JobRef, job: Job | undefined, template: Template): Source {
  if (!job) throw new Error(`Nomad has no job "${ref.ID}" in the namespace "${ref.Namespace}"`);
  const group = choose(job, "group", template.group, job.TaskGroups, job.TaskGroups);
  const main = group.Tasks.filter(({ Lifecycle }) => !Lifecycle);
  const leaders = main.filter(({ Leader }) => Leader);
  return { job, group, task: choose(job, "task", template.task, main, leaders.length > 0 ? leaders : main) };
}

function choose<T extends Group | Task>(job: Job, kind: string, name: string | undefined, all: T[], likely: T[]): T {
  const [chosen, ...others] = name === undefined ? likely : all.filter(({ Name }) => Name === name);
  if (chosen && others.length === 0) return chosen;
  const fault = name === undefined ? `several ${kind}s` : `no ${kind} "${name}"`;
  const names = all.map(({ Name }) => `"${Name}"`).join(", ");
  throw new Error(`the job "${job.ID}" has ${fault}: set template.${kind} to one of ${names}`);
}

/** What Nomad fills in, and what only a job that runs by itself can have. */
const NOT_CLONED = new Set([
  ...["Status", "StatusDescription", "Stable", "Stop", "Version", "VersionTag", "SubmitTime", "NomadTokenID"],
  ...["CreateIndex", "ModifyIndex", "JobModifyIndex", "ParentID", "Dispatched", "DispatchIdempotencyToken", "Payload"],
  ...["Update", "Migrate", "Scaling", "Count", "Periodic", "ParameterizedJob", "Multiregion", "Affinities", "Spreads"],
  ...["MaxClientDisconnect", "StopAfterClientDisconnect", "PreventRescheduleOnLost"],
]);

const cloned = <T extends object>(block: T): Partial<T> =>
  Object.fromEntries(Object.entries(block).filter(([key]) => !NOT_CLONED.has(key))) as Partial<T>;

/** What a worker's job is built from. */
export interface Blueprint {
  readonly job: Partial<Job>;
  readonly group: Partial<Group>;
  readonly task: Task;
  readonly sidecars: readonly Task[];
}

export function blueprintOf({ job, group, task }: Source): Blueprint {
  return {
    job: cloned({ ...job, TaskGroups: undefined }),
    group: cloned({ ...group, Tasks: undefined }),
    task: { ...task, ShutdownDelay: (task.ShutdownDelay ?? 0) % HOLD_NS },
    sidecars: group.Tasks.filter((other) => other !== task),
  };
}

/** Nomad writes a map's keys in any order, and an empty list or map in two ways. */
function canonical(_key: string, value: unknown): unknown {
  if (typeof value !== "object") return value;
  const entries = Object.entries(value ?? {});
  if (entries.length === 0) return undefined;
  return Array.isArray(value) ? value : Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** A change of count, or a step of a hand-over, leaves it as it is. */
export function revisionOf(source: Source): string {
  return createHash("sha256")
    .update(JSON.stringify(blueprintOf(source), canonical))
    .digest("hex")
    .slice(0, 12);
}

export function constraintsOf({ job, group }: JobGroup): Constraint[] {
  return [job, group, ...group.Tasks].flatMap(({ Constraints }) => Constraints ?? []);
}

export function hasDriver(node: NomadNode, driver: string): boolean {
  const drivers = node.Drivers ?? {};
  // Where a node lists none, Nomad is left to judge.
  return Object.keys(drivers).length === 0 || (Object.hasOwn(drivers, driver) && drivers[driver]?.Healthy !== false);
}

function hasDevice({ NodeResources }: NomadNode, name: string): boolean {
  const names = NodeResources.Devices?.flatMap(({ Vendor, Type, Name }) => [
    Type,
    `${Vendor}/${Type}`,
    `${Vendor}/${Type}/${Name}`,
  ]);
  return names?.includes(name) ?? false;
}

export function nodesFor(source: JobGroup, nodes: readonly NomadNode[]): NomadNode[] {
  const { job, group } = source;
  const datacenters = globToRegExp(job.Datacenters ?? ["*"]);
  const judges = constraintsOf(source).flatMap((constraint) => judgeOf(constraint) ?? []);
  const volumes = Object.values(group.Volumes ?? {}).filter(({ Type, PerAlloc }) => Type === "host" && !PerAlloc);
  const devices = group.Tasks.flatMap(({ Resources }) => Resources.Devices ?? []);
  return nodes.filter(
    (node) =>
      datacenters.test(node.Datacenter) &&
      ["all", node.NodePool].includes(job.NodePool || "default") &&
      group.Tasks.every(({ Driver }) => hasDriver(node, Driver)) &&
      volumes.every(({ Source }) => node.HostVolumes?.[Source]) &&
      devices.every(({ Name }) => hasDevice(node, Name)) &&
      judges.every((judge) => judge(node)),
  );
}

/** A reserved core counts as one of the fastest among `nodes`. */
export function shapeOf({ group }: JobGroup, nodes: readonly NomadNode[], mhzPerCpu: number): Resources {
  const coreMhz = (): number =>
    Math.max(...nodes.map(({ NodeResources: { Cpu } }) => Cpu.CpuShares / (Cpu.TotalCpuCores || 1)), 1);
  return peakOf(
    group.Tasks.map(({ Resources: { CPU, Cores, MemoryMB, Devices }, Lifecycle }) => ({
      resources: {
        cpu: (Cores ? Cores * coreMhz() : CPU) / mhzPerCpu,
        memoryMb: MemoryMB,
        gpu: (Devices ?? []).reduce((total, { Name, Count }) => total + (isGpu(Name) ? Count : 0), 0),
      },
      lifecycle: Lifecycle,
    })),
  );
}
