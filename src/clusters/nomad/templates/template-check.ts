import { isAdopted, type PoolSpec } from "../../../ports/pool-spec.js";
import { shellWarnings } from "../../shell-command.js";
import type { Task } from "../api/job.js";
import { isGpu } from "../resources.js";
import { judgeOf } from "./constraints.js";
import { perNodeLimitOf } from "./exclusive.js";
import { blueprintOf, constraintsOf, type Source } from "./template.js";

/** What Nomad gives a group that asks for nothing. */
const DEFAULT_DISK_MB = 300;
const CUT_SHORT = "within the client's max_kill_timeout (30s by default), even in the middle of a task";

const when = (condition: unknown, text: string): string[] => (condition ? [text] : []);

/** Warnings about a pool's template, each a whole sentence without the pool's name. */
export function templateWarnings(pool: PoolSpec, source: Source): string[] {
  const job = `the job "${source.job.ID}"`;
  return [
    ...unplanned(source).map((what) => `the planner does not account for ${what} in ${job}, so workers may wait`),
    ...ignored(source).map((what) => `${what} in ${job} has no effect: each worker is a job of its own on one node`),
    ...source.group.Tasks.flatMap(secretsOf).map(
      (what) => `${what}; access that is granted to the ID of ${job} does not reach workers, whose jobs have other IDs`,
    ),
    ...endsEarly(pool, source),
    ...indexWarnings(job, blueprintOf(source)),
    ...collectionWarnings(source),
    ...when(
      !isAdopted(pool) && source.job.Type === "service" && !source.job.Stop && source.group.Count > 0,
      `${job} runs ${source.group.Count} of its own, which Poolwright does not size: set its count to 0, or adopt it`,
    ),
  ];
}

export const INDEX_ADVICE = "NOMAD_ALLOC_INDEX is 0 for every worker: use POOLWRIGHT_WORKER_INDEX in its place";

/** `launch` is whatever a worker is started from, as JSON. */
export function indexWarnings(owner: string, launch: unknown): string[] {
  return when(JSON.stringify(launch).includes("NOMAD_ALLOC_INDEX"), `${owner} uses its index, but ${INDEX_ADVICE}`);
}

/** Nomad collects a dead job if it is stopped, or if it is a batch job that launches no others. */
function collectionWarnings({ job }: Source): string[] {
  const isCollected = job.Stop || (job.Type.endsWith("batch") && !job.Periodic && !job.ParameterizedJob);
  return when(
    isCollected,
    `the job "${job.ID}" is ${job.Stop ? "stopped" : "a batch job"}, so Nomad deletes it once it has been dead for ` +
      'job_gc_threshold (4h by default), and the pool then gets no workers: run it with type = "service" and count = 0',
  );
}

function unplanned(source: Source): string[] {
  const { Tasks, Volumes, EphemeralDisk } = source.group;
  const resources = Tasks.map(({ Resources }) => Resources);
  const diskMb = EphemeralDisk?.SizeMB ?? 0;
  return [
    ...Object.entries(Volumes ?? {}).flatMap(([name, { Type, PerAlloc }]) =>
      when(Type !== "host" || PerAlloc, `the volume "${name}"`),
    ),
    ...resources
      .flatMap(({ Devices }) => Devices ?? [])
      .flatMap(({ Name, Constraints }) => [
        ...when(!isGpu(Name), `the count of the device "${Name}"`),
        ...when(Constraints?.length, `the constraints on the device "${Name}"`),
      ]),
    ...when(
      resources.some(({ Cores }) => Cores),
      "which cores are reserved",
    ),
    ...when(diskMb > DEFAULT_DISK_MB, `the ephemeral disk of ${diskMb} MB`),
    ...constraintsOf(source)
      .filter((constraint) => !judgeOf(constraint) && !constraint.Operand.startsWith("distinct_"))
      .map(({ LTarget, Operand, RTarget }) => `the constraint "${LTarget} ${Operand} ${RTarget}"`),
  ];
}

function ignored(source: Source): string[] {
  const blocks = [source.job, source.group, ...source.group.Tasks];
  return [
    ...constraintsOf(source).flatMap((constraint) =>
      when(constraint.Operand.startsWith("distinct_") && !perNodeLimitOf(constraint), constraint.Operand),
    ),
    ...when(
      blocks.some(({ Affinities }) => Affinities?.length),
      "affinity",
    ),
    ...when(
      blocks.some(({ Spreads }) => Spreads?.length),
      "spread",
    ),
  ];
}

function secretsOf({ Name, Templates, Vault, Secrets, Identities }: Task): string[] {
  const readsVariables = Templates?.some(({ EmbeddedTmpl }) => /\bnomadVar/.test(EmbeddedTmpl));
  return [
    ...when(readsVariables, `the task "${Name}" reads Nomad variables`),
    ...when(Secrets?.length, `the task "${Name}" has a secret block`),
    ...when(Vault, `the task "${Name}" uses Vault`),
    ...when(!Vault && Identities?.length, `the task "${Name}" has a workload identity`),
  ];
}

function endsEarly(pool: PoolSpec, { group, task }: Source): string[] {
  const checks = [group, task].flatMap(({ Services }) => Services ?? []).flatMap(({ Checks }) => Checks ?? []);
  const restarts = [
    ...(task.Templates ?? []).flatMap(({ ChangeMode, EmbeddedTmpl, DestPath }) =>
      // A template without an action never changes.
      when(ChangeMode === "restart" && (!EmbeddedTmpl || EmbeddedTmpl.includes("{{")), `a change of "${DestPath}"`),
    ),
    ...when(task.Vault?.ChangeMode === "restart", "a new Vault token"),
  ];
  const stops = [
    ...restarts.map((cause) => `${cause} (change_mode = "restart")`),
    ...when(
      checks.some(({ CheckRestart }) => CheckRestart?.Limit),
      "a failing check (check_restart)",
    ),
    ...when(task.Schedule, "the task's schedule"),
  ];
  const helpers = group.Tasks.filter((other) => other !== task && !other.Lifecycle);
  const { command, args } = task.Config ?? {};
  return [
    ...stops.map((cause) => `${cause} ends a worker ${CUT_SHORT}`),
    ...when(
      task.KillSignal && task.KillSignal.toUpperCase() !== pool.pillSignal,
      `the task "${task.Name}" has kill_signal = "${task.KillSignal}", but its pill is ${pool.pillSignal}: set pillSignal`,
    ),
    ...shellWarnings([command, args].flat().filter((word) => typeof word === "string")),
    ...helpers.flatMap(({ Name }) =>
      when(
        isAdopted(pool) && !task.Leader,
        `in the hand-over the task "${Name}" stops while "${task.Name}" still drains: first make it a lifecycle sidecar`,
      ),
    ),
  ];
}
