import { constants } from "node:os";
import { z } from "zod";
import { POOL_OPTIONS, poolKeyHelp } from "../../clusters/pool-keys.js";
import { InputError } from "../../model/problems.js";
import type { Resources } from "../../model/resources.js";
import { DEFAULT_SIZING, type Sizing } from "../../model/snapshot.js";
import { parseCpu, parseDuration, parseMemory } from "../../model/units.js";
import * as field from "../parsing/fields.js";
import { optional } from "../parsing/fields.js";
import { unknownName } from "../parsing/nearest.js";
import { orInfinite, parseTimeout, positive, wholeNumber } from "../parsing/values.js";
import { teamName } from "../settings/teams.js";
import { queueField } from "./queue-names.js";
import { sourceField } from "./queue-source.js";

export const MAX_POOLS = 2000;
export const MAX_NODES = 20_000;
export const MAX_WORKERS = 200_000;

function parseSignal(text: string): string {
  const signal = `SIG${text.trim().toUpperCase().replace(/^SIG/, "")}`;
  if (signal === "SIGKILL" || signal === "SIGSTOP") throw new InputError(`a worker cannot catch ${signal}`);
  if (!Object.hasOwn(constants.signals, signal)) {
    throw new InputError(unknownName("signal", text, Object.keys(constants.signals)));
  }
  return signal;
}

const template = field.mapping({
  job: field.name,
  namespace: optional(field.name),
  group: optional(field.name),
  task: optional(field.name),
  adoptedCount: optional(field.count),
});

const workerCount = field.scalar(wholeNumber(0, MAX_WORKERS));

/** Only their own cluster knows their types. */
const clusterOptions: object = Object.fromEntries(
  Object.entries(POOL_OPTIONS).map(([key, { parse, help }]) => [key, optional(field.scalar(parse)).describe(help)]),
);

/** The keys of `worker.yml`, all optional here. Scenarios and snapshots spread them into their own mappings. */
export const poolFields = {
  command: optional(
    z.union([field.name, field.list(field.text, 1000)], "must be a list of arguments, or a line for the shell"),
  ).describe("What a worker runs: a list of arguments, or a line for the shell"),
  cpu: optional(field.scalar(positive(parseCpu))).describe("Cores for one worker: 2, 0.5 or 500m"),
  memory: optional(field.scalar(positive(parseMemory))).describe("Memory for one worker: 512MB or 4GB"),
  gpu: optional(field.count).describe("GPUs for one worker"),
  template: optional(
    z.union([field.name.transform((job) => ({ job })), template], "must be a job's name, or a mapping with job"),
  ).describe(`In place of command, cpu and memory. ${poolKeyHelp("template")}`),
  driver: optional(field.name).describe(poolKeyHelp("driver")),
  image: optional(field.name).describe(poolKeyHelp("image")),
  priority: optional(field.scalar(wholeNumber(1, 32_766))).describe(poolKeyHelp("priority")),
  ...clusterOptions,
  artifact: optional(field.name).describe("A path or URL. While it is missing, the pool is excluded"),
  env: optional(field.textByName).describe("Variables for the workers"),
  queue: optional(queueField).describe("The queue's name, or several in order of priority. The default is the pool's"),
  deadLetterQueue: optional(field.name).describe("The queue that failed tasks are sent to, so that they are counted"),
  source: optional(sourceField).describe("Where the queue lives, if not where the queues.* settings say"),
  nodes: optional(field.textByName).describe("Only nodes with these labels"),
  concurrency: optional(field.scalar(wholeNumber(1, 100_000))).describe("Tasks that one worker runs at once"),
  min: optional(workerCount).describe("The fewest workers, even with no tasks"),
  max: optional(field.scalar(orInfinite("unlimited", wholeNumber(0)))).describe("The most workers"),
  maxPerNode: optional(field.scalar(wholeNumber(1, MAX_WORKERS))).describe("The most workers on one node"),
  fallback: optional(workerCount).describe("At least this many workers while the queue's figures are unknown"),
  weight: optional(field.positiveAmount).describe("Under contention, 2 aims to finish in half the time of 1"),
  maxWait: optional(field.scalar(positive(parseDuration))).describe("Tasks should start within this time"),
  spare: optional(workerCount).describe("Idle workers kept warm beyond what its tasks need"),
  team: optional(field.name).describe("The team whose share of the cluster it draws on"),
  startup: optional(field.duration).describe("A first guess at the time until a worker takes a task"),
  taskTime: optional(field.scalar(positive(parseDuration))).describe("A first guess at the time a task takes"),
  interruptible: optional(field.flag).describe("false: never killed to make room"),
  pillSignal: optional(field.scalar(parseSignal)).describe("The signal that carries the pill. The default is SIGTERM"),
  deadline: optional(field.scalar(parseTimeout)).describe("How long an embedded task runs before it is reopened"),
};

export type PoolFields = z.output<z.ZodObject<typeof poolFields>>;

export function sizingOf(fields: PoolFields): Sizing {
  return {
    nodeLabels: fields.nodes ?? DEFAULT_SIZING.nodeLabels,
    concurrency: fields.concurrency ?? DEFAULT_SIZING.concurrency,
    min: fields.min ?? DEFAULT_SIZING.min,
    max: fields.max ?? DEFAULT_SIZING.max,
    maxPerNode: fields.maxPerNode,
    fallback: fields.fallback ?? DEFAULT_SIZING.fallback,
    weight: fields.weight ?? DEFAULT_SIZING.weight,
    startupMs: fields.startup ?? DEFAULT_SIZING.startupMs,
    taskTimeMs: fields.taskTime ?? DEFAULT_SIZING.taskTimeMs,
    maxWaitMs: fields.maxWait,
    spare: fields.spare,
    team: fields.team && teamName(fields.team),
  };
}

/** What is not given is 0. */
export function resourcesOf({ cpu, memory, gpu }: Pick<PoolFields, "cpu" | "memory" | "gpu"> = {}): Resources {
  return { cpu: cpu ?? 0, memoryMb: memory ?? 0, gpu: gpu ?? 0 };
}

/** For `superRefine`. */
export function checkBounds({ min, max }: Pick<PoolFields, "min" | "max">, context: z.RefinementCtx): void {
  if (min !== undefined && max !== undefined && min > max) {
    context.addIssue({ code: "custom", path: ["min"], message: `${min} is above max, ${max}` });
  }
}

/** For `superRefine`: a pool that is not cloned from a template needs both. */
export function checkShape(fields: Pick<PoolFields, "cpu" | "memory">, context: z.RefinementCtx): void {
  for (const key of ["cpu", "memory"] as const) {
    if (fields[key] === undefined) context.addIssue({ code: "custom", path: [key], message: "is missing" });
  }
}
