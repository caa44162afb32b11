import { createHash } from "node:crypto";
import { basename, dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { z } from "zod";
import { ignoredPoolKeys, poolOptionsIn } from "../../clusters/pool-keys.js";
import { formatDuration } from "../../model/format.js";
import { InputError } from "../../model/problems.js";
import { type PoolSpec, queuesOf } from "../../ports/pool-spec.js";
import { sourceProblem, usesTaskService } from "../../queues/declarations.js";
import { despiteWrongValues, mapping } from "../parsing/fields.js";
import { MEGABYTE, readTextFile } from "../parsing/text-file.js";
import { parseYaml } from "../parsing/yaml-file.js";
import type { Settings } from "../settings/settings.js";
import { checkBounds, checkShape, type PoolFields, poolFields, resourcesOf, sizingOf } from "./pool-fields.js";
import { queueNamesOf } from "./queue-names.js";
import { ignoredSourceKeys, sourceOfPool } from "./queue-source.js";
import {
  batchesOf,
  checkSchedules,
  type ScheduledBatch,
  scheduleFields,
  type Window,
  windowsOf,
} from "./schedule-fields.js";

export const WORKER_FILE = "worker.yml";

/** The settings that a pool inherits from, or must stay within. */
export type PoolContext = Pick<Settings, "cluster" | "queues" | "tasks">;

/** Looks only at which keys are given. */
function checkPresence(fields: PoolFields, context: z.RefinementCtx): void {
  const refuse = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
  if (fields.template !== undefined) {
    for (const key of ["command", "cpu", "memory", "gpu", "driver", "image"] as const) {
      if (fields[key] !== undefined) refuse(key, "conflicts with template, whose job decides it");
    }
  } else {
    const isEmpty =
      fields.command === undefined ? fields.image === undefined : Array.isArray(fields.command) && !fields.command[0];
    if (isEmpty) refuse("command", "is missing: a pool needs a command or a template");
    checkShape(fields, context);
  }
}

function checkLaunch({ env = {}, fallback = 0, max }: PoolFields, context: z.RefinementCtx): void {
  const refuse = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
  for (const variable of Object.keys(env)) {
    if (!/^[^=\s\0]+$/.test(variable)) refuse("env", "has a name that is empty or holds = or a space");
  }
  if (max !== undefined && fallback > max) refuse("fallback", `${fallback} is above max, ${max}`);
}

export const workerFileSchema = mapping({ ...poolFields, ...scheduleFields })
  .superRefine(checkPresence, despiteWrongValues)
  .superRefine(checkBounds, despiteWrongValues)
  .superRefine(checkSchedules)
  .superRefine(checkLaunch);

/** A line goes through the shell only if it needs to, and by `exec` where it can, so that the pill reaches the program. */
function argumentsOf(command: string | readonly string[]): readonly string[] {
  if (typeof command !== "string") return command;
  const line = command.trim();
  const isCompound = /[;&|\n(]|^\w+=|^exec\s/.test(line.replace(/'[^']*'|"[^"]*"/g, ""));
  if (isCompound) return ["/bin/sh", "-c", line];
  return /^[\w\s./:=,@%+-]+$/.test(line) ? line.split(/\s+/) : ["/bin/sh", "-c", `exec ${line}`];
}

function artifactOf(artifact: string, folder: string): string {
  if (URL.canParse(artifact) && artifact.startsWith("file:///")) return fileURLToPath(artifact);
  return artifact.includes("://") ? artifact : resolve(folder, artifact);
}

const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);
const inOrder = (entries: object): unknown => Object.entries(entries).sort(([a], [b]) => (a < b ? -1 : 1));

/** Leaves out what may differ between a leader and its standby, such as the folder. */
function launchRevisionOf(spec: Omit<PoolSpec, "launchRevision">, artifact: string | undefined): string {
  const { command, shape, template, driver, image, queue, concurrency, pillSignal } = spec;
  const job = [template?.job, template?.namespace, template?.group, template?.task];
  const launch = [command, shape, job, driver, image, artifact, queue, spec.source.type, concurrency, pillSignal];
  // Keys that came later count only where they are given, so that an upgrade replaces no worker.
  const later = Object.entries({
    priority: spec.priority,
    lowerQueues: spec.lowerQueues,
    ...spec.clusterOptions,
  }).filter(([, value]) => value !== undefined);
  return digest(JSON.stringify([...launch, inOrder(spec.env), inOrder(spec.nodeLabels), ...later]));
}

export interface WorkerFile {
  /** Before any window is applied. */
  readonly spec: PoolSpec;
  readonly windows: readonly Window[];
  readonly batches: readonly ScheduledBatch[];
  /** Of keys that have no effect, or are unwise. Each begins with its place in the file. */
  readonly warnings: readonly string[];
}

/** Reads `<pool's name>/worker.yml`. Throws an `InputError` with a line for each problem. */
export function readWorkerFile(file: string, { cluster, queues, tasks }: PoolContext): WorkerFile {
  const text = readTextFile(file, MEGABYTE);
  const { value: fields, where } = parseYaml(text, file, workerFileSchema);
  const folder = resolve(dirname(file));
  const source = sourceOfPool(fields.source ?? {}, queues, folder);
  const problem = fields.source && sourceProblem(source);
  if (problem) throw new InputError(`${where(["source", problem.key])}: ${problem.message}`);
  const queueNames = queueNamesOf(fields, basename(folder));
  if (queuesOf(queueNames).some((queue) => queue === fields.deadLetterQueue)) {
    throw new InputError(`${where(["deadLetterQueue"])}: must not be a queue that the pool serves`);
  }
  if ((fields.deadline ?? 0) > tasks.maxDurationMs) {
    const limit = formatDuration(tasks.maxDurationMs);
    throw new InputError(`${where(["deadline"])}: must not be longer than tasks.max-duration, ${limit}`);
  }
  if (fields.batches?.length && !usesTaskService(source)) {
    throw new InputError(`${where(["batches"])}: need a pool with source: embedded, not ${source.type}`);
  }
  const spec = {
    ...sizingOf(fields),
    name: basename(folder),
    ...queueNames,
    source,
    command: fields.command === undefined ? undefined : argumentsOf(fields.command),
    shape: fields.template ? undefined : resourcesOf(fields),
    template: fields.template,
    driver: fields.driver,
    image: fields.image,
    priority: fields.priority,
    clusterOptions: poolOptionsIn(fields, cluster.type),
    artifact: fields.artifact && artifactOf(fields.artifact, folder),
    env: fields.env ?? {},
    folder,
    pillSignal: fields.pillSignal ?? "SIGTERM",
    interruptible: fields.interruptible,
    deadlineMs: fields.deadline,
    fileRevision: digest(text),
  };
  const warnings = ignoredPoolKeys(fields, cluster.type).map(
    (key) => `${where([key])}: is ignored, because cluster.type is ${cluster.type}`,
  );
  for (const [key, why] of ignoredSourceKeys(fields.source ?? {}, source))
    warnings.push(`${where(["source", key])}: ${why}`);
  if ((fields.taskTime ?? 0) > tasks.maxDurationMs) {
    const limit = `tasks.max-duration, ${formatDuration(tasks.maxDurationMs)}`;
    warnings.push(`${where(["taskTime"])}: is longer than ${limit}, so a task may be cut short and run again`);
  }
  return {
    warnings,
    spec: { ...spec, launchRevision: launchRevisionOf(spec, fields.artifact) },
    windows: windowsOf(fields),
    batches: batchesOf(fields, folder),
  };
}
